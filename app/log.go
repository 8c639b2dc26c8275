package app

import (
	"context"
	"io"
	"log/slog"
	"sync/atomic"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
)

// NewLogger returns the server's log, in the operator's format and at their level.
func NewLogger(cfg config.Log, out io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(cfg.Level)) // the settings have been checked
	options := &slog.HandlerOptions{Level: level}
	if cfg.Format == config.LogJSON {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

// redacting takes the secrets out of each line, such as one that another server quoted in an error. The service that
// knows them is set later, because it needs a log to be opened.
type redacting struct {
	slog.Handler
	service *atomic.Pointer[jobs.Service]
}

func (h redacting) Handle(ctx context.Context, line slog.Record) error {
	clean := slog.NewRecord(line.Time, line.Level, h.text(line.Message), line.PC)
	line.Attrs(func(attr slog.Attr) bool {
		clean.AddAttrs(h.attr(attr))
		return true
	})
	return h.Handler.Handle(ctx, clean)
}

func (h redacting) WithAttrs(attrs []slog.Attr) slog.Handler {
	return redacting{h.Handler.WithAttrs(h.attrs(attrs)), h.service}
}

func (h redacting) WithGroup(name string) slog.Handler {
	return redacting{h.Handler.WithGroup(name), h.service}
}

func (h redacting) attrs(attrs []slog.Attr) []slog.Attr {
	clean := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		clean[i] = h.attr(attr)
	}
	return clean
}

func (h redacting) attr(attr slog.Attr) slog.Attr {
	switch value := attr.Value.Resolve(); value.Kind() {
	case slog.KindGroup:
		attr.Value = slog.GroupValue(h.attrs(value.Group())...)
	case slog.KindString, slog.KindAny:
		attr.Value = slog.StringValue(h.text(value.String()))
	}
	return attr
}

func (h redacting) text(text string) string {
	if service := h.service.Load(); service != nil {
		return service.Redact(text)
	}
	return text
}
