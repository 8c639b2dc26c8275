// Package github calls GitHub as the App.
//
// An [App] makes the calls that concern the App itself, and hands out a [Repo] for each repository. Every call of a
// Repo uses a token that is good for that repository and that call's permissions alone.
//
// A repository is known by its id, so calls follow it when it is renamed, transferred or installed anew.
//
// A write is safe to repeat unless its comment says otherwise. What the App posts ends in a hidden marker with the
// caller's key, by which a write whose reply was lost finds its own earlier result. Writes with the same key must not
// run at the same time.
//
// A failure is an [*Error], and [Retry] says whether and when to call again. Only a request that creates nothing new is
// repeated here, by [Persist]. After a rate limit, the installation's calls fail without being sent until it has passed.
// A refusal that may only mean that GitHub has not heard of a new token yet is waited out, with that same token.
//
// Text is posted as given, apart from clipping. Pass untrusted text through templates/markdown first.
package github

import (
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/palantir/go-githubapp/githubapp"
)

// Config says which App to act as, and where.
type Config struct {
	AppID      int64
	PrivateKey []byte // PEM
	APIURL     string // default https://api.github.com
	WebURL     string // default https://github.com
	GraphQLURL string // default: derived from APIURL
	Version    string // Errand's, for the User-Agent header
	// OnToken, if set, is told of each installation token before its first use. It must be safe for concurrent use.
	OnToken func(token string)
	// OnReply, if set, is likewise told of each request to the API. The status is zero when no reply came.
	OnReply func(method string, status int, took time.Duration)
	// MayWrite is set where other servers may take a caller's work over. It is asked before each write, and a comment
	// that two servers have both posted is then removed again.
	MayWrite func(context.Context) error
}

// App is a GitHub App. It is safe for concurrent use.
type App struct {
	config  Config
	key     *rsa.PrivateKey
	api     *url.URL
	web     *url.URL
	clients githubapp.ClientCreator
	cache   replyCache

	mu         sync.Mutex
	identity   Identity
	own        token // the JWT with which the App acts as itself
	repos      map[int64]*Repo
	tokens     map[tokenKey]token
	pauses     map[int64]pause // by installation; 0 is the App itself
	uploadPace map[int64]pace  // by installation
	botEmail   string
}

// Identity is how the App appears on GitHub.
type Identity struct {
	Slug     string
	BotLogin string // the author of what the App posts, such as "errand[bot]"
}

// NewApp checks the configuration. It makes no network call.
func NewApp(config Config) (*App, error) {
	if config.AppID <= 0 {
		return nil, errors.New("the GitHub App's id is missing: copy it from the App's settings page")
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM(config.PrivateKey)
	if err != nil {
		return nil, fmt.Errorf("the GitHub App's key must be the .pem file from the App's settings page: %w", err)
	}
	config.APIURL = strings.TrimRight(cmp.Or(config.APIURL, "https://api.github.com"), "/")
	config.WebURL = strings.TrimRight(cmp.Or(config.WebURL, "https://github.com"), "/")
	// Enterprise Server has /api/v3 and /api/graphql.
	config.GraphQLURL = cmp.Or(config.GraphQLURL, strings.TrimSuffix(config.APIURL, "/v3")+"/graphql")
	api, apiErr := parseBaseURL("API", config.APIURL)
	web, webErr := parseBaseURL("web", config.WebURL)
	_, graphQLErr := parseBaseURL("GraphQL", config.GraphQLURL)
	if err := cmp.Or(apiErr, webErr, graphQLErr); err != nil {
		return nil, err
	}
	app := &App{
		config: config, key: key, api: api, web: web,
		repos: map[int64]*Repo{}, tokens: map[tokenKey]token{}, pauses: map[int64]pause{}, uploadPace: map[int64]pace{},
	}
	app.clients = githubapp.NewClientCreator(config.APIURL, config.GraphQLURL, config.AppID, config.PrivateKey,
		githubapp.WithClientUserAgent(app.userAgent()), githubapp.WithClientMiddleware(guard, config.observe))
	return app, nil
}

func parseBaseURL(name, address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, fmt.Errorf("the GitHub %s URL must look like https://host/path, with no password in it", name)
	}
	return parsed, nil
}

func (a *App) userAgent() string { return "errand/" + cmp.Or(a.config.Version, "dev") }

// Identity returns the App's names, asking GitHub only once.
func (a *App) Identity(ctx context.Context) (Identity, error) {
	a.mu.Lock()
	known := a.identity
	a.mu.Unlock()
	if known.Slug != "" {
		return known, nil
	}
	app, err := one(ctx, a.send, request{op: "read the App's name", path: "app"}, same[Registration])
	if err != nil {
		return Identity{}, err
	}
	known = Identity{Slug: app.Slug, BotLogin: app.Slug + "[bot]"}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.identity = known
	return known, nil
}

// send makes a call as the App itself.
func (a *App) send(ctx context.Context, req request) (next string, err error) {
	bearer, err := a.ownToken()
	if err != nil {
		return "", fmt.Errorf("%s: %w", req.op, err)
	}
	return a.sendWith(ctx, bearer, req)
}
