package conform

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/errand-bot/errand/jobs/github/githubtest"
)

// Validator is a githubtest.Inspector that knows GitHub's description. It is safe for concurrent use.
type Validator struct {
	spec *openapi3.T
}

// InspectExchange checks a request and its reply.
func (v *Validator) InspectExchange(exchange githubtest.Exchange) error {
	method, path, _ := strings.Cut(exchange.Route, " ")
	route, err := v.route(method, path)
	if err != nil {
		return err
	}
	params := maps.Clone(exchange.Params)
	if id := params["repository_id"]; id != "" { // GitHub redirects to this form, but does not describe it
		params["owner"], params["repo"] = id, id
	}
	request := &openapi3filter.RequestValidationInput{
		Request: &http.Request{
			Method: method, URL: &url.URL{Path: exchange.Path, RawQuery: exchange.Query.Encode()},
			Header: exchange.Header, Body: io.NopCloser(bytes.NewReader(exchange.Body)),
		},
		PathParams: params, Route: route, Options: options(),
	}
	return errors.Join(
		departure("request", openapi3filter.ValidateRequest(context.Background(), request)),
		departure("request", checkQueryNames(route.Operation, exchange.Query)),
		departure("reply", checkReply(request, exchange)),
	)
}

// InspectWebhook checks a webhook's payload.
func (v *Validator) InspectWebhook(event, action string, payload []byte) error {
	route, err := v.route(http.MethodPost, webhookPrefix+webhookName(event, action))
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(payload, &value); err != nil {
		return departure("payload", err)
	}
	err = bodySchema(route.Operation).VisitJSON(value, openapi3.SetSchemaErrorMessageCustomizer(brief))
	return departure("payload", err)
}

func (v *Validator) route(method, path string) (*routers.Route, error) {
	item := v.spec.Paths.Value(path)
	if item == nil || item.GetOperation(method) == nil {
		return nil, fmt.Errorf("%s %s is in neither githubtest.Routes nor githubtest.Webhooks", method, path)
	}
	return &routers.Route{
		Spec: v.spec, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method),
	}, nil
}

func checkQueryNames(operation *openapi3.Operation, query url.Values) error {
	for name := range query {
		if operation.Parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return fmt.Errorf("there is no query parameter %q", name)
		}
	}
	return nil
}

func checkReply(request *openapi3filter.RequestValidationInput, exchange githubtest.Exchange) error {
	// The description leaves out most refusals and redirects, but no success.
	if exchange.Status/100 == 2 && request.Route.Operation.Responses.Status(exchange.Status) == nil {
		return fmt.Errorf("status %d is not declared", exchange.Status)
	}
	return openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: request, Status: exchange.Status, Header: exchange.ReplyHeader,
		Body: io.NopCloser(bytes.NewReader(exchange.ReplyBody)), Options: options(),
	})
}

func options() *openapi3filter.Options {
	options := &openapi3filter.Options{SkipSettingDefaults: true}
	options.WithCustomSchemaErrorFunc(brief)
	return options
}

// brief leaves out the schema and the value, which can run to thousands of lines.
func brief(err *openapi3.SchemaError) string {
	reason := err.Reason
	if err.Origin != nil {
		reason = err.Origin.Error()
	}
	return fmt.Sprintf("at /%s: %s", strings.Join(err.JSONPointer(), "/"), reason)
}

func departure(part string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the %s departs from GitHub's description: %w", part, err)
}
