package config

// The formats of the server's log.
const (
	LogText = "text"
	LogJSON = "json"
)

// Log says how the server writes its log.
type Log struct {
	Format string `yaml:"format"`
	Level  string `yaml:"level"`
}

func (l Log) validate(r *report) {
	r.choice("log.format", l.Format, LogText, LogJSON)
	r.choice("log.level", l.Level, "debug", "info", "warn", "error")
}
