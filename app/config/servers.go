package config

import (
	"fmt"
	"net/url"
	"regexp"
	"time"
)

const minTakeover = 3 * time.Second

var (
	bucketURL = regexp.MustCompile(`^s3://[A-Za-z0-9][\w.-]*(/[\w-][\w.-]*)*/?$`)
	// passwordParameter also covers sslpassword.
	passwordParameter = regexp.MustCompile(`(password=)[^&]*`)
)

// Storage is the S3-compatible bucket in which several servers keep their blobs.
type Storage struct {
	// URL is s3://BUCKET or s3://BUCKET/PREFIX, or empty to keep the blobs in the data folder.
	URL string `yaml:"url"`
	// Endpoint is empty for AWS.
	Endpoint string `yaml:"endpoint"`
	Region   string `yaml:"region"`
	// With neither of these, credentials are looked for as AWS's own tools do.
	AccessKeyID         string `yaml:"access_key_id"`
	SecretAccessKeyFile string `yaml:"secret_access_key_file" path:"host"`
}

// DatabaseURL is a postgres:// address. It may hold a password, which is left out when it is printed.
type DatabaseURL string

func (d DatabaseURL) String() string {
	u, err := url.Parse(string(d))
	if err != nil {
		return "(not an address)"
	}
	_, hasPassword := u.User.Password()
	if !hasPassword && !passwordParameter.MatchString(u.RawQuery) {
		return string(d)
	}
	u.RawQuery = passwordParameter.ReplaceAllString(u.RawQuery, "${1}xxxxx")
	return u.Redacted()
}

// MarshalText keeps the password out of the printed settings.
func (d DatabaseURL) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (c *Config) validateServers(r *report) {
	if u, err := url.Parse(string(c.Database)); c.Database != "" && (err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.Opaque != "") {
		r.at("database", "must be empty, for SQLite in data_dir, or an address such as postgres://errand@db.example.com/errand; "+
			"put a password with special characters in database_password_file")
	}
	if c.Database == "" && c.DatabasePasswordFile != "" {
		r.at("database_password_file", "means nothing without database; set that, or remove this")
	}
	if c.TakeoverAfter < minTakeover {
		r.at("takeover_after", "must be at least %s, or a busy server would lose its jobs", minTakeover)
	}
	s := c.Storage
	switch {
	case s == Storage{}:
		return
	case !bucketURL.MatchString(s.URL):
		r.at("storage.url", "must be s3://BUCKET or s3://BUCKET/PREFIX; a server's address goes in storage.endpoint")
	case c.Database == "":
		r.at("storage.url", "is for an installation on PostgreSQL; set database too, or remove storage")
	}
	if s.Endpoint != "" {
		r.address("storage.endpoint", s.Endpoint)
	}
	if (s.AccessKeyID == "") != (s.SecretAccessKeyFile == "") {
		r.at("storage", "needs both access_key_id and secret_access_key_file, or neither to use AWS's usual credentials")
	}
}

// DatabasePassword returns the password from its file, or else the one in the address, or "".
func (c *Config) DatabasePassword() (string, error) {
	if c.DatabasePasswordFile != "" {
		return readNamed("database_password_file", c.DatabasePasswordFile)
	}
	u, err := url.Parse(string(c.Database))
	if err != nil {
		return "", fmt.Errorf("database is %s", c.Database)
	}
	password, _ := u.User.Password()
	return password, nil
}

// SecretAccessKey returns "" if the settings name none.
func (s Storage) SecretAccessKey() (string, error) {
	if s.SecretAccessKeyFile == "" {
		return "", nil
	}
	return readNamed("storage.secret_access_key_file", s.SecretAccessKeyFile)
}

func readNamed(key, file string) (string, error) {
	secret, err := Source{File: file}.Read()
	if err != nil {
		return "", fmt.Errorf("%s: %w", key, err)
	}
	return secret, nil
}

// ownSecretFiles hold the server's own keys.
func (c *Config) ownSecretFiles() []string {
	g := c.GitHub
	return []string{
		g.PrivateKeyFile, g.WebhookSecretFile, g.ClientSecretFile, c.DatabasePasswordFile, c.Storage.SecretAccessKeyFile, c.CredentialsKeyFile,
	}
}
