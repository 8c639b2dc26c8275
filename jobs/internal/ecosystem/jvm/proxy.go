package jvm

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"github.com/errand-bot/errand/sandbox"
)

const trustStore = sandbox.Home + "/.errand/certificates.jks"

// proxyOptions tells every JVM of the proxy and its certificate, since Java reads neither from the usual variables.
// Maven's own HTTP clients heed the JVM's settings only when they are told to.
func proxyOptions(address string, reachesLoopback bool) []string {
	host, port, _ := net.SplitHostPort(address)
	options := []string{
		"-Dhttp.proxyHost=" + host, "-Dhttp.proxyPort=" + port, "-Dhttps.proxyHost=" + host, "-Dhttps.proxyPort=" + port,
		"-Djavax.net.ssl.trustStore=" + trustStore, "-Djavax.net.ssl.trustStoreType=JKS",
		"-Daether.connector.http.useSystemProperties=true", "-Daether.transport.apache.useSystemProperties=true",
	}
	if reachesLoopback {
		options = append(options, "-Dhttp.nonProxyHosts=")
	}
	return []string{"JAVA_TOOL_OPTIONS=" + strings.Join(options, " ")}
}

// encodeTrustStore writes certificates as JKS, which every Java reads, and with no password.
func encodeTrustStore(bundle []byte) ([]byte, error) {
	store := keystore.New(keystore.WithOrderedAliases())
	for n := 0; ; n++ {
		var block *pem.Block
		block, bundle = pem.Decode(bundle)
		if block == nil {
			break
		}
		entry := keystore.TrustedCertificateEntry{
			CreationTime: time.Unix(0, 0), Certificate: keystore.Certificate{Type: "X.509", Content: block.Bytes},
		}
		if err := store.SetTrustedCertificateEntry(fmt.Sprint("root-", n), entry); err != nil {
			return nil, fmt.Errorf("add a certificate to Java's trust store: %w", err)
		}
	}
	var encoded bytes.Buffer
	if err := store.Store(&encoded, []byte("changeit")); err != nil { // Java's usual one, which only checks the file's sum
		return nil, fmt.Errorf("write Java's trust store: %w", err)
	}
	return encoded.Bytes(), nil
}
