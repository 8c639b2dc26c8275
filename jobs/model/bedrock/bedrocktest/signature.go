package bedrocktest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

var authorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=(\w+)/([^,]+), ?SignedHeaders=([a-z0-9;-]+), ?Signature=([0-9a-f]{64})$`)

// verify follows AWS's description of Signature Version 4, and uses none of the SDK's code.
func (s *Server) verify(r *http.Request, body []byte) *exception {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return &exception{http.StatusForbidden, "MissingAuthenticationTokenException", "Missing Authentication Token"}
	}
	keyID, scope, signed, signature := parts[1], parts[2], strings.Split(parts[3], ";"), parts[4]
	if keyID != AccessKeyID || r.Header.Get("X-Amz-Security-Token") != SessionToken {
		return &exception{http.StatusForbidden, "UnrecognizedClientException", "The security token included in the request is invalid."}
	}
	invalid := func(message string) *exception {
		return &exception{http.StatusForbidden, "InvalidSignatureException", message}
	}
	stamp := r.Header.Get("X-Amz-Date")
	at, err := time.Parse("20060102T150405Z", stamp)
	switch {
	case err != nil || time.Since(at).Abs() > 5*time.Minute:
		return invalid("Signature expired")
	case scope != stamp[:8]+"/"+Region+"/bedrock/aws4_request":
		return invalid("Credential should be scoped to a valid region.")
	case !slices.IsSorted(signed) || !slices.Contains(signed, "host") || !slices.Contains(signed, "x-amz-date"):
		return invalid("'Host' and 'X-Amz-Date' must be signed.")
	}

	var headers strings.Builder
	for _, name := range signed {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		fmt.Fprintf(&headers, "%s:%s\n", name, strings.Join(strings.Fields(value), " "))
	}
	path, query, _ := strings.Cut(r.RequestURI, "?")
	canonical := strings.Join([]string{r.Method, encodeAgain(path), query, headers.String(), parts[3], hash(body)}, "\n")
	key := []byte("AWS4" + SecretAccessKey)
	toSign := strings.Join([]string{"AWS4-HMAC-SHA256", stamp, scope, hash([]byte(canonical))}, "\n")
	for _, part := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	if hex.EncodeToString(key) != signature {
		return invalid("The request signature we calculated does not match the signature you provided.\n\n" +
			"The Canonical String for this request should have been\n'" + canonical + "'")
	}
	return nil
}

var reserved = regexp.MustCompile(`[^A-Za-z0-9_.~/-]`)

// encodeAgain is what every service but S3 does to a path.
func encodeAgain(path string) string {
	return reserved.ReplaceAllStringFunc(path, func(c string) string { return fmt.Sprintf("%%%02X", c[0]) })
}

func hash(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
