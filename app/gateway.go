package app

import (
	"log/slog"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/model"
)

// OpenGateway returns the gateway to the operator's model. It makes no request.
func OpenGateway(cfg *config.Config, log *slog.Logger) (*model.Gateway, error) {
	return gateway(cfg.Model, &secretReader{}, log)
}

func gateway(m config.Model, secrets *secretReader, log *slog.Logger) (*model.Gateway, error) {
	key, err := m.Key()
	if err != nil {
		return nil, err
	}
	secrets.values = append(secrets.values, key)
	return model.New(gatewayConfig(m, key, log))
}
