package auth

import (
	"context"
	"net/http"
	"strings"

	"github.com/errand-bot/errand/jobs"
	"github.com/errand-bot/errand/jobs/command"
)

type tokenHolderKey struct{}

// Bearer lets a request through if its Authorization header holds a good token, and hands any other to refuse. A
// cookie counts for nothing here, so no other site can make a browser call these routes.
func Bearer(service *jobs.Service, refuse func(http.ResponseWriter, *http.Request, error), next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		holder, err := authenticate(service, r)
		if command.Refused(err, command.Unauthenticated) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="errand"`)
		}
		if err != nil {
			refuse(w, r, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), tokenHolderKey{}, holder)))
	})
}

func authenticate(service *jobs.Service, r *http.Request) (command.Actor, error) {
	fields := strings.Fields(r.Header.Get("Authorization"))
	if len(fields) != 2 || !strings.EqualFold(fields[0], "Bearer") {
		return command.Actor{}, command.Refuse(command.Unauthenticated, "the request has no token: send the "+
			"header `Authorization: Bearer TOKEN`, with one that the operator makes with `errand token create LOGIN`")
	}
	return service.Authenticate(r.Context(), fields[1])
}

// TokenHolder returns the user whom [Bearer] let through, or nobody.
func TokenHolder(ctx context.Context) command.Actor {
	holder, _ := ctx.Value(tokenHolderKey{}).(command.Actor)
	return holder
}
