// Package webhook receives GitHub's deliveries. One is acknowledged only after what it reports has been stored.
package webhook

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/palantir/go-githubapp/githubapp"

	"github.com/errand-bot/errand/handlers/internal/events"
	"github.com/errand-bot/errand/jobs"
)

// Guard refuses what the dispatcher would let through: any request when there is no secret, a signature that is
// only SHA-1, and a body of any size.
func Guard(secret string, maxBytes int64) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		next = http.MaxBytesHandler(next, maxBytes)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case secret == "":
				http.Error(w, "this route is closed: it needs github.mode: webhook and a secret in "+
					"github.webhook_secret_file", http.StatusForbidden)
			case r.ContentLength > maxBytes:
				refuseSize(w)
			case r.Header.Get("X-Hub-Signature-256") == "":
				http.Error(w, "the delivery is not signed: set the webhook secret in the App's settings", http.StatusUnauthorized)
			default:
				next.ServeHTTP(w, r)
			}
		})
	}
}

func refuseSize(w http.ResponseWriter) {
	http.Error(w, "the delivery is over the limit that limits.webhook_size sets", http.StatusRequestEntityTooLarge)
}

// Dispatcher checks a delivery's signature and stores its activities. It must stand behind [Guard].
func Dispatcher(secret string, service *jobs.Service, log *slog.Logger) http.Handler {
	refuse := func(w http.ResponseWriter, r *http.Request, err error) {
		invalid, isInvalid := errors.AsType[githubapp.ValidationError](err)
		_, tooLarge := errors.AsType[*http.MaxBytesError](invalid.Cause)
		log := log.With("delivery", r.Header.Get("X-GitHub-Delivery"), "error", err)
		switch {
		case tooLarge:
			refuseSize(w)
		case isInvalid:
			log.Warn("refused a webhook; if it came from GitHub, the App's secret and the server's differ")
			http.Error(w, "the signature or the headers are wrong: check that the App's webhook secret is the one in "+
				"github.webhook_secret_file", http.StatusBadRequest)
		case errors.Is(err, events.ErrMalformed):
			log.Warn("refused a webhook")
			http.Error(w, "the payload is not the JSON of this event", http.StatusBadRequest)
		default:
			log.Error("could not store a webhook")
			http.Error(w, "the delivery could not be stored", http.StatusInternalServerError)
		}
	}
	// The default scheduler is synchronous, which is what makes the reply mean "stored".
	return githubapp.NewEventDispatcher([]githubapp.EventHandler{receiver{service}}, secret, githubapp.WithErrorCallback(refuse))
}

type receiver struct{ service *jobs.Service }

func (receiver) Handles() []string { return events.Names() }

func (r receiver) Handle(ctx context.Context, event, delivery string, payload []byte) error {
	activities, err := events.Parse(event, delivery, payload)
	if err != nil {
		return err
	}
	return r.service.Receive(ctx, activities...)
}
