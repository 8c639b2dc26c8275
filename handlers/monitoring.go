package handlers

import (
	"net/http"
	"strings"
)

// counted is a rule whose refusals are counted along with what it lets through.
func (r Routes) counted(rule access) access {
	if r.CountWebhooks == nil {
		return rule
	}
	return func(next http.Handler) http.Handler { return r.CountWebhooks(rule(next)) }
}

// metrics goes by the token alone. Behind a proxy, neither the address nor the Host header says where a request is from.
func (r Routes) metrics(withToken access) http.Handler {
	switch {
	case r.Metrics == nil:
		return http.NotFoundHandler()
	case r.PublicMetrics == nil:
		return r.Metrics
	}
	guarded := withToken(r.Metrics)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		// A proxy in front may have a Basic header of its own.
		if strings.HasPrefix(strings.ToLower(request.Header.Get("Authorization")), "bearer") {
			guarded.ServeHTTP(w, request)
		} else {
			r.PublicMetrics.ServeHTTP(w, request)
		}
	})
}

func (r Routes) unlessStopping(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		select {
		case <-r.Stopping:
			http.Error(w, "stopping: running jobs are being parked", http.StatusServiceUnavailable)
		default:
			next.ServeHTTP(w, request)
		}
	})
}
