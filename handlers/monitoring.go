package handlers

import "net/http"

// counted is a rule whose refusals are counted along with what it lets through.
func (r Routes) counted(rule access) access {
	if r.CountWebhooks == nil {
		return rule
	}
	return func(next http.Handler) http.Handler { return r.CountWebhooks(rule(next)) }
}

func (r Routes) metrics() http.Handler {
	if r.Metrics == nil {
		return http.NotFoundHandler()
	}
	return r.Metrics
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
