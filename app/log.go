package app

import (
	"io"
	"log/slog"

	"github.com/errand-bot/errand/app/config"
)

// newLogger returns the server's log, in the operator's format and at their level. Every text in it goes through redact,
// since another server may quote a secret in an error.
func newLogger(cfg config.Log, out io.Writer, redact func(string) string) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(cfg.Level)) // the settings have been checked
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
			attr.Value = slog.StringValue(redact(attr.Value.String()))
		}
		return attr
	}}
	if cfg.Format == config.LogJSON {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
