// Package config reads the operator's errand.yml.
//
// A [Config] has every default filled in, every path absolute and every value checked. It holds no secret, only the
// names of the files and variables that do, so it is safe to print.
//
// [Parse] lays the file over the fixed defaults, derives the defaults that follow from other settings, and validates the
// result. It reports every mistake at once, each with its line and its fix, and quotes no value that could be a secret.
//
// To add a setting, add a field. Its yaml tag is the key for the parser, the printer, the schema and the advice on a
// misspelt key. The tag path:"host" makes a path of this machine absolute, and zero:"ok" lets a limit be zero.
// The values that it may have go in a table of rules.go.
package config

import (
	"time"

	"github.com/errand-bot/errand/jobs/policy"
)

// Config is the operator's settings. docs/configuration.md describes each one.
type Config struct {
	// File is where the settings were read from, or empty for [Default].
	File string `yaml:"-"`

	// PublicURL is where people and GitHub reach the server, or empty.
	PublicURL string `yaml:"public_url"`

	// IdleExit is how long a server that systemd's socket started stays without work. Zero is for ever.
	IdleExit time.Duration `yaml:"idle_exit"`

	DataDir string       `yaml:"data_dir" path:"host"`
	Listen  string       `yaml:"listen"`
	Workers int          `yaml:"workers"`
	Log     Log          `yaml:"log"`
	GitHub  GitHub       `yaml:"github"`
	Model   Model        `yaml:"model"`
	Sandbox Sandbox      `yaml:"sandbox"`
	Limits  Limits       `yaml:"limits"`
	Gates   policy.Gates `yaml:"gates"`

	Reviewer Reviewer `yaml:"reviewer"`

	// Database is empty for SQLite in DataDir.
	Database             DatabaseURL `yaml:"database"`
	DatabasePasswordFile string      `yaml:"database_password_file" path:"host"`
	Storage              Storage     `yaml:"storage"`
	// TakeoverAfter is how long a server that has fallen silent keeps its jobs.
	TakeoverAfter time.Duration `yaml:"takeover_after"`

	// Shell lets the agent run commands of its own, beside the catalog's.
	Shell  bool   `yaml:"shell"`
	Egress Egress `yaml:"egress"`
	// Secrets are keyed by the name of the variable that a command finds them in.
	Secrets        map[string]Secret `yaml:"secrets"`
	ProtectedPaths []string          `yaml:"protected_paths"`
	AllowedPaths   []string          `yaml:"allowed_paths"`
	// Publish is PublishApprove to hold every job for a maintainer. PublishAuto leaves it to the repository.
	Publish string `yaml:"publish"`

	// OutsiderAutomations are the repositories, each as "owner/name", whose automations may run an outsider's code or text.
	OutsiderAutomations []string `yaml:"outsider_automations"`

	// Environments have the databases that the agent may read, by name.
	Environments map[string]Environment `yaml:"environments"`

	// Profiles are those that the file defines. See [Config.AllProfiles].
	Profiles map[string]Profile `yaml:"profiles"`
	// DefaultProfile serves a job that names none. PublicProfile, if set, serves every job on a public repository.
	DefaultProfile string `yaml:"default_profile"`
	PublicProfile  string `yaml:"public_profile"`
	// CredentialsKeyFile encrypts the named credentials. If it is empty, Errand makes a key in DataDir.
	CredentialsKeyFile string `yaml:"credentials_key_file" path:"host"`
}

// The values of the settings that are a choice.
const (
	ModeWebhook = "webhook"
	ModePoll    = "poll"

	ProviderAnthropic  = "anthropic"
	ProviderOpenAI     = "openai"
	ProviderCompatible = "openai-compatible"
	ProviderBedrock    = "bedrock"

	EgressClosed       = "closed"
	EgressAllowlist    = "allowlist"
	EgressUnrestricted = "unrestricted"

	PublishAuto    = "auto"
	PublishApprove = "approve"

	LogText = "text"
	LogJSON = "json"
)

// Log says how the server writes its log.
type Log struct {
	Format string `yaml:"format"`
	Level  string `yaml:"level"`
}

// GitHub says which App Errand is, and where. The addresses have no trailing slash.
type GitHub struct {
	AppID             int64         `yaml:"app_id"`
	PrivateKeyFile    string        `yaml:"private_key_file" path:"host"`
	WebhookSecretFile string        `yaml:"webhook_secret_file" path:"host"`
	ClientID          string        `yaml:"client_id"`
	ClientSecretFile  string        `yaml:"client_secret_file" path:"host"`
	APIURL            string        `yaml:"api_url"`
	WebURL            string        `yaml:"web_url"`
	GraphQLURL        string        `yaml:"graphql_url"`
	Mode              string        `yaml:"mode"`
	PollInterval      time.Duration `yaml:"poll_interval"`
}

// Model says which model the agent uses.
type Model struct {
	Provider  string `yaml:"provider"`
	Name      string `yaml:"name"`
	BaseURL   string `yaml:"base_url"`
	APIKeyEnv string `yaml:"api_key_env"`
	// APIKeyCredential names a credential that holds the key, in place of APIKeyEnv.
	APIKeyCredential string `yaml:"api_key_credential,omitempty"`
	// Region and AWSProfile are for Bedrock, which takes the server's AWS credentials and no key.
	Region     string `yaml:"region,omitempty"`
	AWSProfile string `yaml:"aws_profile,omitempty"`
	// MaxOutputTokens bounds one reply. Zero leaves it to the agent.
	MaxOutputTokens int `yaml:"max_output_tokens"`
	// Effort is how hard the model thinks. Empty leaves it to the provider.
	Effort string `yaml:"effort,omitempty"`
	// ContextTokens is the window that the model is served with. Zero leaves it to the agent.
	ContextTokens int `yaml:"context_tokens"`
	// StallTimeout is how long the provider may stay silent. Zero leaves it to the gateway.
	StallTimeout time.Duration `yaml:"stall_timeout,omitempty"`
	// Prices is nil unless the operator gave them.
	Prices *Prices `yaml:"prices,omitempty"`
}

// Prices are in US dollars per million tokens. A cache price of zero leaves it to the gateway.
type Prices struct {
	Input      USD `yaml:"input"`
	Output     USD `yaml:"output"`
	CacheRead  USD `yaml:"cache_read,omitempty"`
	CacheWrite USD `yaml:"cache_write,omitempty"`
}

// Limits bound what jobs may use. All are above zero, except that the rounds and RevertTime may be zero for none.
type Limits struct {
	JobLimits `yaml:",inline"`

	DayUSD   USD `yaml:"day_usd"`
	MonthUSD USD `yaml:"month_usd"`
	// AutomationDayUSD is the automations' own, and no part of DayUSD.
	AutomationDayUSD USD `yaml:"automation_day_usd"`
	AutomaticRounds  int `yaml:"automatic_rounds" zero:"ok"`

	CommandOutput Size          `yaml:"command_output"`
	CheckTime     time.Duration `yaml:"check_time"`
	// RevertTime is the most time for a proven change's controls and mutants.
	RevertTime time.Duration `yaml:"revert_time" zero:"ok"`

	// TotalDisk caps the data folder.
	TotalDisk    Size `yaml:"total_disk"`
	SnapshotSize Size `yaml:"snapshot_size"`

	WebhookSize    Size `yaml:"webhook_size"`
	APIRequestSize Size `yaml:"api_request_size"`
	// ConfigSize bounds a repository's file. The operator's own is always held to MaxFileSize.
	ConfigSize Size `yaml:"config_size"`
	ReportSize Size `yaml:"report_size"`

	// QuestionTimeout applies when a repository names none, and MaxQuestionTimeout is the longest that it may name.
	QuestionTimeout    time.Duration `yaml:"question_timeout"`
	MaxQuestionTimeout time.Duration `yaml:"max_question_timeout"`
	KeepWorkspaces     time.Duration `yaml:"keep_workspaces"`
	KeepWork           time.Duration `yaml:"keep_work"`
	KeepLogs           time.Duration `yaml:"keep_logs"`
	KeepEventKeys      time.Duration `yaml:"keep_event_keys"`
}

// JobLimits are those of [Limits] that concern one job. A profile can only lower them.
type JobLimits struct {
	JobUSD    USD `yaml:"job_usd"`
	ThreadUSD USD `yaml:"thread_usd"`
	// MaxBudgetUSD is the most that "/errand budget" can grant.
	MaxBudgetUSD USD `yaml:"max_budget_usd"`
	// UnpricedTokens also limits a job when the model's price is unknown.
	UnpricedTokens int64 `yaml:"unpriced_tokens"`
	RepairRounds   int   `yaml:"repair_rounds" zero:"ok"`

	AgentTurns  int           `yaml:"agent_turns"`
	AgentTime   time.Duration `yaml:"agent_time"`
	CommandTime time.Duration `yaml:"command_time"`

	SandboxMemory    Size    `yaml:"sandbox_memory"`
	SandboxProcesses int     `yaml:"sandbox_processes"`
	SandboxCPUs      float64 `yaml:"sandbox_cpus"`
	SandboxDisk      Size    `yaml:"sandbox_disk"`

	ChangeFiles int  `yaml:"change_files"`
	ChangeSize  Size `yaml:"change_size"`
}

// Egress is the most that a repository may ask for or a maintainer may grant.
type Egress struct {
	MaxMode string `yaml:"max_mode"`
	// Presets, Hosts and BuiltinHosts are empty or false unless MaxMode is EgressAllowlist.
	Presets []string `yaml:"presets"`
	Hosts   []string `yaml:"hosts"`
	// BuiltinHosts also grants the hosts that are fixed in Errand's built-in catalog entries.
	BuiltinHosts bool `yaml:"builtin_hosts"`
	// PrivateAddresses are hosts, addresses and CIDR ranges that the proxy may reach although not public.
	PrivateAddresses []string   `yaml:"private_addresses"`
	Registries       []Registry `yaml:"registries"`
}

// Registry is a private package registry whose credential the server adds to requests.
type Registry struct {
	URL string `yaml:"url"`
	// The credential is a bearer token, unless Username makes it a password or Raw the whole Authorization header.
	Username string `yaml:"username,omitempty"`
	Raw      bool   `yaml:"raw,omitempty"`
	Source   `yaml:",inline"`
}

// Secret is a credential that the named commands of the named repositories may require.
type Secret struct {
	Source `yaml:",inline"`
	// Repositories are "owner/name" or "owner/*".
	Repositories []string `yaml:"repositories"`
	// Commands are names from the catalog, or "setup".
	Commands []string `yaml:"commands"`
}

// Source says where a credential is kept. Exactly one field is set.
type Source struct {
	Env  string `yaml:"env,omitempty"`
	File string `yaml:"file,omitempty" path:"host"`
	// Credential is a name that `errand credentials` keeps.
	Credential string `yaml:"credential,omitempty"`
}
