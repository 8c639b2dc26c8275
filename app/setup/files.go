package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/errand-bot/errand/app/config"
	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/github"
)

// CheckFolder finds out before an App exists whether a set-up could be written at file. It makes the file's folder.
func CheckFolder(file string, replace bool) error {
	cfg, err := config.Parse(file, nil, jobs.Presets()...)
	if err != nil {
		return err
	}
	g := cfg.GitHub
	for _, path := range []string{cfg.File, g.PrivateKeyFile, g.WebhookSecretFile, g.ClientSecretFile} {
		info, err := os.Lstat(path)
		switch {
		case err != nil:
		case info.IsDir():
			return fmt.Errorf("%s is a folder, where set-up must write a file; name another place with --config", path)
		case !replace:
			return fmt.Errorf("%s exists already. Check that set-up with `errand doctor`, name another folder with "+
				"--config, or pass --replace, which keeps a copy of each old file", path)
		}
	}
	dir := filepath.Dir(cfg.File)
	err = os.MkdirAll(dir, 0o700)
	if err == nil {
		var trial string
		if trial, err = writeTemporary(dir, []byte("\n")); err == nil {
			err = os.Remove(trial)
		}
	}
	if err != nil {
		return fmt.Errorf("%w; run set-up as a user who can write to %s, or name another place with --config", err, dir)
	}
	return nil
}

// store writes the key first, and carries on after a failure, since GitHub hands each secret out only once. It
// returns the copies that it made of older files.
func store(a Answers, cfg *config.Config, app github.Credentials) (copies []string, err error) {
	write := func(path, content string) {
		kept, writeErr := replaceFile(path, []byte(content))
		if kept != "" {
			copies = append(copies, kept)
		}
		err = errors.Join(err, writeErr)
	}
	write(cfg.GitHub.PrivateKeyFile, app.PrivateKey)
	write(cfg.GitHub.WebhookSecretFile, app.WebhookSecret+"\n")
	write(cfg.GitHub.ClientSecretFile, app.ClientSecret+"\n")
	settings, settingsErr := a.settingsFile(app)
	if settingsErr == nil {
		write(cfg.File, string(settings))
	}
	return copies, errors.Join(err, settingsErr)
}

// replaceFile writes a file that only its owner can read, and that a crash leaves whole. Other content that was
// there is kept in a copy.
func replaceFile(path string, content []byte) (kept string, err error) {
	old, err := os.ReadFile(path)
	if err == nil && !bytes.Equal(old, content) {
		kept = freeName(path + ".old")
		err = writeDurably(kept, old)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("keep a copy of %s: %w", path, err)
	}
	return kept, writeDurably(path, content)
}

func freeName(wanted string) string {
	name := wanted
	for n := 2; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = fmt.Sprintf("%s%d", wanted, n)
	}
}

func writeDurably(path string, content []byte) error {
	temporary, err := writeTemporary(filepath.Dir(path), content)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if err := os.Rename(temporary, path); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func writeTemporary(dir string, content []byte) (string, error) {
	file, err := os.CreateTemp(dir, ".errand-setup-") // with mode 0600
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

// shellWord quotes a path for a command that a person will copy.
func shellWord(text string) string {
	if !strings.ContainsAny(text, " \t\n'\"\\$`&|;<>()*?[]{}#~!") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
