package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/model"
)

func checkSettings(cfg *config.Config, report Report) {
	if _, err := app.Ceiling(cfg); err != nil {
		report.failWith("settings", err, "correct the egress section")
	} else if cfg.File == "" {
		report.fail("settings", "there is no errand.yml here", "run `errand setup`, or name the file with --config")
	} else {
		report.pass("settings", "%s is valid", cfg.File)
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Secrets)) {
		if _, err := cfg.Secrets[name].Read(); err != nil {
			report.failWith("secret "+name, err, "correct its entry under secrets")
		}
	}
	for _, registry := range cfg.Egress.Registries {
		if _, err := registry.Read(); err != nil {
			report.failWith("registry "+registry.URL, err, "correct its entry under egress.registries")
		}
	}
	for _, path := range cfg.PrivatePaths() {
		if info, err := os.Stat(path); err == nil && path != cfg.File && info.Mode().Perm()&0o004 != 0 {
			report.warn("secrets", "every user of this machine may read "+path, "run chmod go-rwx on it")
		}
	}
}

func checkModel(ctx context.Context, cfg *config.Config, report Report) {
	const subject = "model"
	if !cfg.Gates.AllowAgent {
		report.pass(subject, "none is needed, as gates.allow_agent is off")
		return
	}
	m := cfg.Model
	gateway, err := app.OpenGateway(cfg, quiet)
	if err != nil {
		report.failWith(subject, err, "correct the model section")
		return
	}
	switch err := gateway.Check(ctx); {
	case err == nil:
		report.pass(subject, "%s offers %s", m.BaseURL, m.Name)
	case errors.Is(err, model.ErrKeyRefused) && m.APIKeyEnv == "":
		report.fail(subject, m.BaseURL+" wants a key", "put it in a variable, and name that in model.api_key_env")
	case errors.Is(err, model.ErrKeyRefused):
		report.fail(subject, err.Error(), fmt.Sprintf("put a key for %s in the variable %s", m.BaseURL, m.APIKeyEnv))
	case errors.Is(err, model.ErrUnknownModel) && m.Provider == config.ProviderCompatible:
		report.warn(subject, err.Error(), "set model.name to one that it lists, unless it takes any name")
	case errors.Is(err, model.ErrUnknownModel):
		report.fail(subject, err.Error(), "set model.name to a model that this key may use")
	case errors.Is(err, model.ErrNoCatalog):
		report.skip(subject, err.Error(), "check model.base_url, then try a small task with `errand run`")
	default:
		report.fail(subject, err.Error(), "check model.base_url, and that this machine can reach it")
	}
	if !gateway.Priced() {
		report.warn(subject, "the price of "+m.Name+" is not known, so the limits in dollars do not hold",
			"set model.prices.input and model.prices.output, to 0 if it is free")
	}
}
