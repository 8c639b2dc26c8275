package php

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"path"

	"github.com/errand-bot/errand/jobs/internal/ecosystem"
	"github.com/errand-bot/errand/jobs/policy"
)

var (
	//go:embed install.sh
	install string
	//go:embed phpunit.php
	standIn string
)

var settingsFiles = []string{"phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"}

func detect(f ecosystem.Folder) *ecosystem.Project {
	hasSettings := f.Has(settingsFiles...)
	if !f.Has("composer.json") {
		if !hasSettings {
			return nil
		}
		return &ecosystem.Project{Test: &policy.Command{Run: []string{"phpunit"}}}
	}
	// A manifest that cannot be read may be the very bug to fix, so it counts as declaring nothing.
	var manifest struct {
		Config struct {
			Vendor string `json:"vendor-dir"`
			Bin    string `json:"bin-dir"`
		}
		Dev map[string]string `json:"require-dev"`
	}
	_ = json.Unmarshal([]byte(f.Read("composer.json")), &manifest)
	vendor := path.Clean(cmp.Or(manifest.Config.Vendor, "vendor"))
	bin := cmp.Or(manifest.Config.Bin, vendor+"/bin")
	p := &ecosystem.Project{
		Litter:     []string{f.Anchored(vendor + "/"), f.Anchored("composer.lock")},
		Download:   []policy.Command{{Run: []string{"sh", "-c", install, "composer-install", standIn}}},
		Incidental: !hasSettings && !f.Holds("{test,tests,Tests}/**/*Test.php"),
	}
	if p.Incidental {
		return p
	}
	runner := "phpunit"
	if manifest.Dev["pestphp/pest"] != "" {
		runner = "pest" // which is built on PHPUnit, and whose tests that refuses
	}
	p.Test = &policy.Command{Run: []string{"php", path.Join(bin, runner)}}
	for _, folder := range []string{"tests", "test", "Tests"} {
		if !hasSettings && f.HasFolder(folder) {
			p.Test.Run = append(p.Test.Run, folder)
			break
		}
	}
	return p
}
