package config

import (
	"os"
	"os/user"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/errand-bot/errand/jobs/yamlfile"
)

// resolve makes a path absolute, or each of a list of paths.
func (d decoder) resolve(v reflect.Value, key string) {
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			d.resolve(v.Index(i), yamlfile.Item(key, i))
		}
		return
	}
	switch path, err := expandHome(v.String()); {
	case err != nil:
		d.at(key, "starts with ~, but %v; write the full path", err)
	case filepath.IsAbs(path):
		v.SetString(filepath.Clean(path))
	case v.String() != "":
		v.SetString(filepath.Join(d.dir, path))
	}
}

func expandHome(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~")
	if !ok {
		return path, nil
	}
	name, rest, _ := strings.Cut(rest, "/")
	if name == "" {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	account, err := user.Lookup(name)
	if err != nil {
		return "", err
	}
	return filepath.Join(account.HomeDir, rest), nil
}
