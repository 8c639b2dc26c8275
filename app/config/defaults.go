package config

import (
	"cmp"
	"net/url"
	"runtime"
	"strings"
	"time"

	"github.com/errand-bot/errand/jobs/policy"
	"github.com/errand-bot/errand/jobs/settings"
)

const (
	publicWeb = "https://github.com"
	// serverAPIPath is where GitHub Enterprise Server has its REST API.
	serverAPIPath = "/api/v3"
)

// providerDefaults has no entry for a compatible server: nothing is known of it, and OpenAI's key must not go to it.
var providerDefaults = map[string]Model{
	ProviderAnthropic: {Name: "claude-sonnet-5-5", BaseURL: "https://api.anthropic.com", APIKeyEnv: "ANTHROPIC_API_KEY"},
	ProviderOpenAI:    {Name: "gpt-6.1-sol", BaseURL: "https://api.openai.com/v1", APIKeyEnv: "OPENAI_API_KEY"},
}

// fixedDefaults are those that depend on no other setting.
func fixedDefaults() *Config {
	return &Config{
		DataDir: "data",
		Listen:  "127.0.0.1:8080",
		Workers: 4, TakeoverAfter: 30 * time.Second,
		Log: Log{Format: LogText, Level: "info"},
		GitHub: GitHub{
			PrivateKeyFile: "app.pem", WebhookSecretFile: "webhook-secret", ClientSecretFile: "client-secret",
			Mode: ModeWebhook, PollInterval: 30 * time.Second,
		},
		Model:   Model{Provider: ProviderAnthropic},
		Sandbox: defaultSandbox(runtime.GOOS),
		Limits: Limits{
			JobLimits: JobLimits{
				JobUSD: 10, ThreadUSD: 30, MaxBudgetUSD: 100, UnpricedTokens: 20_000_000, RepairRounds: 2,
				AgentTurns: 250, AgentTime: time.Hour, CommandTime: 10 * time.Minute, ChangeFiles: 1000, ChangeSize: 50 * mib,
				SandboxMemory: 4 * gib, SandboxProcesses: 1024, SandboxCPUs: 4, SandboxDisk: 20 * gib,
			},
			DayUSD: 100, MonthUSD: 1000, AutomationDayUSD: 20, AutomaticRounds: 2, CommandOutput: 10 * mib,
			CheckTime: time.Hour, RevertTime: 10 * time.Minute, TotalDisk: 100 * gib, SnapshotSize: 512 * mib,
			WebhookSize: 25 * mib, APIRequestSize: mib, ConfigSize: MaxFileSize, ReportSize: 50 * mib,
			QuestionTimeout: day, MaxQuestionTimeout: 14 * day, KeepWorkspaces: 14 * day,
			KeepWork: 30 * day, KeepLogs: 90 * day, KeepEventKeys: 30 * day,
		},
		Gates:          policy.Gates{AllowCreate: true, DeleteAfterRun: true, RequireVerifiedEgress: true, AllowAgent: true},
		Reviewer:       Reviewer{Enabled: true},
		Shell:          true,
		Egress:         Egress{MaxMode: EgressAllowlist},
		ProtectedPaths: []string{".github/"},
		Publish:        PublishAuto,
		DefaultProfile: settings.DefaultProfile,
	}
}

// derive fills in the defaults that follow other settings. given reports whether the file set a key.
func (c *Config) derive(given func(key string) bool, presets []string) {
	c.GitHub.deriveURLs()
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")

	c.Model = c.Model.withDefaults()
	c.Reviewer = c.Reviewer.beside(c.Model)

	l := &c.Limits
	if !given("limits.max_budget_usd") {
		l.MaxBudgetUSD = max(l.MaxBudgetUSD, l.JobUSD)
	}
	if !given("limits.automation_day_usd") && l.DayUSD > 0 {
		l.AutomationDayUSD = l.DayUSD / 5
	}
	if !given("limits.max_question_timeout") {
		l.MaxQuestionTimeout = max(l.MaxQuestionTimeout, l.QuestionTimeout)
	} else if !given("limits.question_timeout") && l.MaxQuestionTimeout > 0 {
		l.QuestionTimeout = min(l.QuestionTimeout, l.MaxQuestionTimeout)
	}

	if e := &c.Egress; e.MaxMode == EgressAllowlist {
		e.BuiltinHosts = e.BuiltinHosts || !given("egress.builtin_hosts")
		if !given("egress.presets") {
			e.Presets = append(e.Presets, presets...)
		}
	}

	for name, p := range c.Profiles {
		c.Profiles[name] = c.inherit(p, func(key string) bool { return given("profiles." + name + "." + key) })
	}
	for name, e := range c.Environments {
		e.QueryRows = cmp.Or(e.QueryRows, 100)
		e.QuerySize = cmp.Or(e.QuerySize, 32*kib)
		e.QueryTime = cmp.Or(e.QueryTime, 10*time.Second)
		c.Environments[name] = e
	}
}

func (g *GitHub) deriveURLs() {
	g.APIURL = strings.TrimRight(g.APIURL, "/")
	g.WebURL = strings.TrimRight(g.WebURL, "/")
	g.APIURL = cmp.Or(g.APIURL, apiURLOf(cmp.Or(g.WebURL, publicWeb)))
	g.WebURL = cmp.Or(g.WebURL, webURLOf(g.APIURL))
	if server, ok := strings.CutSuffix(g.APIURL, serverAPIPath); ok {
		g.GraphQLURL = cmp.Or(g.GraphQLURL, server+"/api/graphql")
	}
	g.GraphQLURL = strings.TrimRight(cmp.Or(g.GraphQLURL, g.APIURL+"/graphql"), "/")
}

func apiURLOf(web string) string {
	if u, err := url.Parse(web); err == nil && isHostedByGitHub(u.Host) {
		return u.Scheme + "://api." + u.Host
	}
	return web + serverAPIPath
}

func webURLOf(api string) string {
	if u, err := url.Parse(api); err == nil {
		if host, ok := strings.CutPrefix(u.Host, "api."); ok && isHostedByGitHub(host) {
			return u.Scheme + "://" + host
		}
	}
	return strings.TrimSuffix(api, serverAPIPath)
}

// isHostedByGitHub covers github.com and Enterprise Cloud with data residency, whose API has a host of its own.
func isHostedByGitHub(host string) bool {
	host = strings.ToLower(host)
	return host == "github.com" || strings.HasSuffix(host, ".ghe.com")
}
