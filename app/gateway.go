package app

import (
	"context"
	"log/slog"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/model"
	"github.com/errand-bot/errand/jobs/model/bedrock"
)

// OpenGateway returns the gateway to one of the operator's models. It makes no request.
func OpenGateway(cfg *config.Config, m config.Model, log *slog.Logger) (*model.Gateway, error) {
	return gateway(m, &secretReader{cfg: cfg}, log)
}

func gateway(m config.Model, secrets *secretReader, log *slog.Logger) (_ *model.Gateway, err error) {
	settings := model.Config{
		Provider: model.Provider(m.Provider), Name: m.Name, BaseURL: m.BaseURL, Logger: log,
		Effort: m.Effort, ContextTokens: int64(m.ContextTokens), StallTimeout: m.StallTimeout,
	}
	if p := m.Prices; p != nil {
		settings.Prices = map[string]model.Price{m.Name: {
			Input: float64(p.Input), Output: float64(p.Output), CacheRead: float64(p.CacheRead), CacheWrite: float64(p.CacheWrite),
		}}
	}
	switch {
	case m.Provider == config.ProviderBedrock:
		settings.Transport, err = bedrock.New(bedrock.Config{Region: m.Region, Profile: m.AWSProfile, OnSecret: secrets.learn})
	case m.APIKeyCredential != "":
		settings.CurrentKey = func(ctx context.Context) (string, error) { return secrets.lookUp(ctx, m.APIKeyCredential) }
	default:
		settings.APIKey, err = m.Key()
		secrets.values = append(secrets.values, settings.APIKey)
	}
	if err != nil {
		return nil, err
	}
	return model.New(settings)
}
