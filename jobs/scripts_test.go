package jobs

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAScriptWithATokenIsToldFromALauncher(t *testing.T) {
	t.Parallel()
	token := "ghp_" + "k3Jd9Qm2Xv7Lp0Zt5Rb8Wn1Yc4Hs6Fg2Ae9U"
	assert.True(t, HoldsSecret([]byte("#!/bin/sh\nexport GH_TOKEN="+token+"\nexec gh \"$@\"\n")))
	assert.True(t, HoldsSecret([]byte("#!/usr/bin/env python3\nlogin('"+token+"')\n")))
	assert.False(t, HoldsSecret([]byte("#!/bin/sh\nGH_TOKEN=$(cat ~/.token) exec gh \"$@\"\n")))
}
