// Package model is the gateway between agents and a model provider. It alone holds the provider's key. It lets through
// only the configured model, counts tokens from the wire, and refuses a call once a limit is reached.
//
// A [Gateway] is made once. [Gateway.For] gives one job's [Client], which serves agents in a sandbox as an
// [http.Handler] and the built-in agent as an [http.RoundTripper].
//
// A request is refused if it would have the provider reach the web, since that would bypass the sandbox's egress rules.
// Every call that the provider may bill for goes into the [Ledger], by an estimate if its stream was cut. While a call
// cannot be recorded, no further one is made. The key is removed from the provider's errors.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// Provider names a kind of model API.
type Provider string

// The providers, as the operator's file spells them.
const (
	Anthropic        Provider = "anthropic"         // Messages
	OpenAI           Provider = "openai"            // Responses, and Chat Completions
	OpenAICompatible Provider = "openai-compatible" // Chat Completions
	// Bedrock is Anthropic's API over a Transport from package bedrock, which also signs.
	Bedrock Provider = "bedrock"
)

// Config describes the one model that a gateway serves.
type Config struct {
	Provider Provider
	Name     string
	// BaseURL may end in /v1 or not. It defaults to the provider's own address; OpenAICompatible has no default.
	BaseURL string
	// APIKey may be empty only for OpenAICompatible and Bedrock, or with CurrentKey, which is asked at each call.
	APIKey     string
	CurrentKey func(context.Context) (string, error)
	// Prices, by model name, add to the built-in prices and take precedence over them.
	Prices map[string]Price
	// Effort, if set, is how hard the model is to think in every call, whichever agent makes it.
	Effort string
	// ContextTokens is the model's context window, or zero if that is not known.
	ContextTokens int64
	// StallTimeout is how long the provider may stay silent during a call. The default is five minutes.
	StallTimeout time.Duration
	// Transport reaches the provider. The default is [http.DefaultTransport].
	Transport http.RoundTripper
	Logger    *slog.Logger
}

// Gateway holds the key and the price of one model. It is safe for concurrent use.
type Gateway struct {
	config    Config   // with its defaults, and the key only behind CurrentKey
	provider  Provider // whose API it speaks: Anthropic for Bedrock
	root      *url.URL // the address to which "messages" or "responses" is added
	price     Price
	priced    bool // the model's own price is known
	atHighest bool // it is not, and price is the provider's highest
}

// New checks the configuration. It makes no request.
func New(cfg Config) (*Gateway, error) {
	wire := cfg.Provider
	if wire == Bedrock {
		wire = Anthropic
		if cfg.Transport == nil || cfg.BaseURL == "" {
			return nil, errors.New("a gateway to Bedrock needs its transport and its address")
		}
	}
	root, err := apiRoot(wire, cfg.BaseURL)
	if err != nil {
		return nil, err
	}
	key := strings.TrimSpace(cfg.APIKey)
	switch {
	case cfg.Name == "":
		return nil, errors.New("model.name is empty: name the model to use")
	case key == "" && cfg.CurrentKey == nil && cfg.Provider != OpenAICompatible && cfg.Provider != Bedrock:
		return nil, fmt.Errorf("no API key for %s: set the variable that model.api_key_env names", cfg.Provider)
	case strings.ContainsFunc(key, unicode.IsControl):
		return nil, errKeyShape
	}
	price, priced := lookUpPrice(cfg.Name, cfg.Prices)
	var atHighest bool
	if !priced {
		price, atHighest = highestPrice(cfg.Provider, root.Hostname(), key != "" || cfg.CurrentKey != nil)
	}
	if !price.valid() {
		return nil, fmt.Errorf("the price of %s is not valid: give dollars per million tokens, zero or more", cfg.Name)
	}
	if cfg.CurrentKey == nil {
		cfg.CurrentKey = func(context.Context) (string, error) { return key, nil }
	}
	cfg.APIKey = ""
	cfg.StallTimeout = cmp.Or(cfg.StallTimeout, 5*time.Minute)
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	if cfg.Transport == nil {
		cfg.Transport = http.DefaultTransport
	}
	return &Gateway{config: cfg, provider: wire, root: root, price: price, priced: priced, atHighest: atHighest}, nil
}

var errKeyShape = errors.New("the model's API key holds a line break or control character: copy it again")

// currentKey returns the key for one call.
func (g *Gateway) currentKey(ctx context.Context) (apiKey, error) {
	key, err := g.config.CurrentKey(ctx)
	key = strings.TrimSpace(key)
	if err == nil && strings.ContainsFunc(key, unicode.IsControl) {
		err = errKeyShape
	}
	return apiKey(key), err
}

// Host is the provider as the operator configured it.
func (g *Gateway) Host() Provider { return g.config.Provider }

// Priced reports whether the model's price is known. If not, its calls are also limited by tokens.
func (g *Gateway) Priced() bool { return g.priced }

// AssumedPrice returns the provider's highest price, if calls count at that for want of the model's own.
func (g *Gateway) AssumedPrice() (Price, bool) { return g.price, g.atHighest }

// For returns the gateway as one job sees it.
func (g *Gateway) For(account Account) *Client {
	return &Client{gateway: g, account: account, inFlight: make(chan struct{}, maxInFlight)}
}

var versionSegment = regexp.MustCompile(`/v\d+[a-z0-9]*(/|$)`)

func apiRoot(provider Provider, base string) (*url.URL, error) {
	switch provider {
	case Anthropic:
		base = cmp.Or(base, "https://api.anthropic.com")
	case OpenAI:
		base = cmp.Or(base, "https://api.openai.com")
	case OpenAICompatible:
	default:
		return nil, fmt.Errorf("model.provider %q is unknown: use anthropic, openai, openai-compatible or bedrock", provider)
	}
	root, err := url.Parse(base)
	if err != nil || root.Host == "" || root.User != nil || (root.Scheme != "http" && root.Scheme != "https") {
		// The value is not quoted, as it may hold a password.
		return nil, errors.New("model.base_url must be an http or https address with no user name, " +
			"such as http://localhost:11434/v1")
	}
	if strings.Contains(root.Path, "/openai/deployments/") {
		return nil, errors.New("model.base_url is the address of one Azure deployment: end it in /openai/v1 instead, " +
			"and give the deployment's name as model.name")
	}
	root.Path = strings.TrimRight(root.Path, "/")
	root.RawPath = ""
	// Servers that imitate OpenAI publish whole roots, such as /v1beta/openai or /api/v4.
	versioned := provider != Anthropic && versionSegment.MatchString(root.Path)
	if !versioned && !strings.HasSuffix(root.Path, "/v1") {
		root.Path += "/v1"
	}
	return root, nil
}
