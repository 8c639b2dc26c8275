package php

import "github.com/errand-bot/errand/jobs/internal/ecosystem"

var toolchains = []*ecosystem.Toolchain{
	{Name: "php", Programs: []string{"php"}, Packages: []string{"php"}, PinFiles: []string{".php-version"}},
}
