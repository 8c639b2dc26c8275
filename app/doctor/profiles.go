package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errand-bot/errand/app"
	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/job"
	"github.com/errand-bot/errand/jobs/model"
)

func checkProfiles(ctx context.Context, cfg *config.Config, report Report) {
	if !cfg.Gates.AllowAgent {
		report.pass("model", "none is needed, as gates.allow_agent is off")
		return
	}
	all := cfg.AllProfiles()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		p, subject, section := all[name], "model", "model"
		if len(cfg.Profiles) > 0 {
			subject = "profile " + name
			report.pass(subject, "the engine is %s, with %s", p.Engine, cmp.Or(strings.Join(p.Capabilities, ", "), "no capability"))
		}
		if p.Model != cfg.Model {
			section = "profiles." + name + ".model"
		}
		if token := p.Program.Subscription; token != nil {
			checkSubscription(ctx, cfg, *token, subject, report)
		} else {
			checkModel(ctx, cfg, p.Model, subject, section, report)
		}
		if own := p.Reviewer.Model; p.Reviewer.Enabled && own != nil {
			section = "reviewer.model"
			if own != cfg.Reviewer.Model {
				section = "profiles." + name + "." + section
			}
			checkModel(ctx, cfg, *own, subject+" (reviewer)", section, report)
		}
		exposed := p.Can(config.CapabilityDatabase) || len(p.Credentials) > 0
		if name == cfg.PublicProfile && exposed {
			report.warn(subject, "it serves public repositories, whose issues anyone can write, and has credentials or a database",
				"move those to another profile")
		} else if len(p.Credentials) > 0 && len(p.Repositories) == 0 {
			report.warn(subject, "every repository can ask for it, and so for the credentials that it grants",
				"list those that may in profiles."+name+".repositories")
		}
	}
}

// checkModel checks the model that the file has under section.
func checkModel(ctx context.Context, cfg *config.Config, m config.Model, subject, section string, report Report) {
	if m.APIKeyCredential != "" {
		if _, err := app.ReadSecret(ctx, cfg, config.Source{Credential: m.APIKeyCredential}); err != nil {
			report.skip(subject, "its key, the credential "+m.APIKeyCredential+", cannot be read", "see to that, and run this again")
			return
		}
	}
	gateway, err := app.OpenGateway(cfg, m, quiet)
	if err != nil {
		report.failWith(subject, err, "correct the "+section+" section")
		return
	}
	switch err := gateway.Check(ctx); {
	case err == nil:
		report.pass(subject, "%s offers %s", m.BaseURL, m.Name)
	case errors.Is(err, model.ErrKeyRefused) && m.Provider == config.ProviderBedrock:
		report.fail(subject, err.Error(),
			"give the server AWS credentials that may call bedrock:InvokeModel and bedrock:InvokeModelWithResponseStream on "+m.Name)
	case errors.Is(err, model.ErrKeyRefused) && m.APIKeyCredential != "":
		report.fail(subject, err.Error(), fmt.Sprintf("give `errand credentials rotate %s` a key for %s", m.APIKeyCredential, m.BaseURL))
	case errors.Is(err, model.ErrKeyRefused) && m.APIKeyEnv == "":
		report.fail(subject, m.BaseURL+" wants a key", "put it in a variable, and name that in "+section+".api_key_env")
	case errors.Is(err, model.ErrKeyRefused):
		report.fail(subject, err.Error(), fmt.Sprintf("put a key for %s in the variable %s", m.BaseURL, m.APIKeyEnv))
	case errors.Is(err, model.ErrUnknownModel) && m.Provider == config.ProviderCompatible:
		report.warn(subject, err.Error(), "set "+section+".name to one that it lists, unless it takes any name")
	case errors.Is(err, model.ErrUnknownModel):
		report.fail(subject, err.Error(), "set "+section+".name to a model that this key may use")
	case errors.Is(err, model.ErrNoCatalog):
		report.skip(subject, err.Error(), "check "+section+".base_url, then try a small task with `errand run`")
	default:
		report.fail(subject, err.Error(), "check "+section+".base_url, and that this machine can reach it")
	}
	setPrices := fmt.Sprintf("set %s.prices.input and %[1]s.prices.output, to 0 if it is free", section)
	if price, assumed := gateway.AssumedPrice(); assumed {
		report.warn(subject, fmt.Sprintf("the price of %s is not known, so it counts at the provider's highest: "+
			"$%g for a million tokens of input, and $%g of output", m.Name, price.Input, price.Output), setPrices)
	} else if !gateway.Priced() {
		report.warn(subject, "the price of "+m.Name+" is not known, so the limits in dollars do not hold", setPrices)
	}
}

// checkProfile says which profile the repository's jobs get. inFile is the one that its file names.
func (r repository) checkProfile(inFile string) {
	if name, err := r.profiles.ChooseProfile([]job.Repo{r.Repo()}, "", inFile); err != nil {
		r.report.fail(r.String(), "a job that chooses no profile will stop, because "+err.Error(),
			"correct profile: in its .github/errand.yml, or list it under that profile's repositories")
	} else if len(r.profiles.Profiles) > 1 {
		r.report.pass(r.String(), "its jobs run under the profile %s", name)
	}
}
