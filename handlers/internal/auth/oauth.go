package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

const (
	attemptCookie   = "sign-in"
	attemptLifetime = 10 * time.Minute
	exchangeTimeout = 30 * time.Second
)

// The ways in which signing in with GitHub fails through no fault of the server's.
var (
	ErrStaleAttempt = errors.New("this sign-in was not begun in this browser, or took too long")
	ErrDeclined     = errors.New("the sign-in was declined on GitHub")
)

// OAuthClient is the App as a client of GitHub's web flow.
type OAuthClient struct {
	ID, Secret     string
	WebURL, APIURL string
}

// Configured reports whether people can sign in with GitHub.
func (c OAuthClient) Configured() bool { return c.ID != "" && c.Secret != "" }

func (b Browsers) flow(client OAuthClient) *oauth2.Config {
	return &oauth2.Config{
		ClientID: client.ID, ClientSecret: client.Secret, RedirectURL: b.URL.JoinPath("auth/callback").String(),
		Endpoint: oauth2.Endpoint{
			AuthURL: client.WebURL + "/login/oauth/authorize", TokenURL: client.WebURL + "/login/oauth/access_token",
			AuthStyle: oauth2.AuthStyleInParams,
		},
	}
}

// BeginGitHub returns the address on GitHub to send a browser to. The attempt is kept in a cookie, so someone who
// is not signed in costs the server nothing.
func (b Browsers) BeginGitHub(w http.ResponseWriter, client OAuthClient, next string) string {
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	attempt := url.Values{"state": {state}, "verifier": {verifier}, "next": {next}}
	b.setCookie(w, attemptCookie, attempt.Encode(), attemptLifetime)
	return b.flow(client).AuthCodeURL(state, oauth2.S256ChallengeOption(verifier))
}

// FinishGitHub signs in the browser that GitHub has sent back, and returns what was given to BeginGitHub as next.
func (b Browsers) FinishGitHub(w http.ResponseWriter, r *http.Request, client OAuthClient) (next string, err error) {
	attempt, err := url.ParseQuery(b.cookie(r, attemptCookie))
	state, query := attempt.Get("state"), r.URL.Query()
	if err != nil || state == "" || subtle.ConstantTimeCompare([]byte(state), []byte(query.Get("state"))) != 1 {
		return "", ErrStaleAttempt
	}
	b.clearCookie(w, attemptCookie)
	if refusal := query.Get("error"); refusal == "access_denied" {
		return "", ErrDeclined
	} else if refusal != "" {
		return "", fmt.Errorf("GitHub refused the sign-in: %.100q", refusal)
	}

	ctx, cancel := context.WithTimeout(r.Context(), exchangeTimeout)
	defer cancel()
	token, err := b.flow(client).Exchange(ctx, query.Get("code"), oauth2.VerifierOption(attempt.Get("verifier")))
	if err != nil {
		return "", fmt.Errorf("exchange the sign-in code: %w", err)
	}
	// The token is used for this alone. What the person may see is asked of GitHub as the App.
	user, err := tokenOwner(ctx, client.APIURL, token)
	if err != nil {
		return "", fmt.Errorf("ask GitHub who signed in: %w", err)
	}
	secret, err := b.Jobs.StartSession(ctx, user)
	if err != nil {
		return "", err
	}
	b.setCookie(w, sessionCookie, secret, jobs.SessionLifetime)
	return attempt.Get("next"), nil
}

func tokenOwner(ctx context.Context, apiURL string, token *oauth2.Token) (command.Actor, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(apiURL, "/")+"/user", nil)
	if err != nil {
		return command.Actor{}, err
	}
	request.Header.Set("Accept", "application/vnd.github+json")
	token.SetAuthHeader(request)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return command.Actor{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return command.Actor{}, errors.New(response.Status)
	}
	var user struct {
		ID    int64  `json:"id"`
		Login string `json:"login"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&user)
	return command.User(user.ID, user.Login), err
}
