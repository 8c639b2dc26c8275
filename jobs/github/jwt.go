package github

import (
	"fmt"
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

const (
	// jwtLifetime stays well under GitHub's ten minutes, and jwtSkew is how far behind its clock may be.
	jwtLifetime = 7 * time.Minute
	jwtSkew     = time.Minute
	// jwtUse is how long one is used. An ETag holds only for the credential that got it.
	jwtUse = 5 * time.Minute
)

// ownToken returns the credential with which the App acts as itself.
func (a *App) ownToken() (token, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now().Round(0) // the wall clock, which also counts the time that a machine sleeps
	if now.Before(a.own.expires) {
		return a.own, nil
	}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:   strconv.FormatInt(a.config.AppID, 10),
		IssuedAt: jwt.NewNumericDate(now.Add(-jwtSkew)), ExpiresAt: jwt.NewNumericDate(now.Add(jwtLifetime)),
	}).SignedString(a.key)
	if err != nil {
		return token{}, fmt.Errorf("sign as the App: %w", err)
	}
	a.own = token{value: signed, expires: now.Add(jwtUse)}
	return a.own, nil
}
