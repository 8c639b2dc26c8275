package modeltest

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

const modelsPath = "/v1/models"

// serveModels answers for the list of models and for one of them. Such requests are not recorded.
func (s *Server) serveModels(w http.ResponseWriter, r *http.Request) {
	format, key := Chat, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	entry := `{"id":%s,"object":"model","created":0,"owned_by":"system"}`
	if r.Header.Get("Anthropic-Version") != "" {
		format, key = Messages, cmp.Or(key, r.Header.Get("X-Api-Key"))
		entry = `{"id":%s,"type":"model","display_name":%[1]s,"created_at":"1970-01-01T00:00:00Z"}`
	}
	w.Header().Set("Content-Type", "application/json")
	switch name, single := strings.CutPrefix(r.URL.Path, modelsPath+"/"); {
	case s.Key != "" && key != s.Key:
		new(badKey(key)).write(w, format)
	case !single:
		fmt.Fprintf(w, `{"object":"list","data":[`+entry+`]}`, encode(s.Dialect.listed(cmp.Or(s.Model, "scripted"))))
	case s.Model != "" && name != s.Model:
		new(unknownModel(name)).write(w, format)
	default:
		fmt.Fprintf(w, entry, encode(name))
	}
}
