package app

import (
	"log/slog"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs/model"
)

// OpenGateway returns the gateway to the operator's model. It makes no request.
func OpenGateway(cfg *config.Config, log *slog.Logger) (*model.Gateway, error) {
	key, err := cfg.Model.Key()
	if err != nil {
		return nil, err
	}
	return model.New(gatewayConfig(cfg.Model, key, log))
}
