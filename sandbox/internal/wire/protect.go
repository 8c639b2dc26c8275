package wire

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
)

// gVisor lets a command open the guest's descriptors, though not its memory. Where the runtime may be gVisor the
// stream therefore carries TLS, so that what a command writes into it breaks it and is never believed. The handshake
// comes before any command, so the guest need not prove who it is.

// Protect starts TLS on the server's end of a stream.
func Protect(stream io.ReadWriteCloser) io.ReadWriteCloser {
	config := &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS13} //nolint:gosec // see above
	conn := tls.Client(bare{reader: stream, writer: stream}, config)
	return Duplex{conn, conn, stream}
}

// Accept returns the guest's end of a stream, with TLS if the server starts it.
func Accept(stream io.ReadWriteCloser) (io.ReadWriteCloser, error) {
	const handshakeRecord = 22 // yamux starts with 0
	reader := bufio.NewReader(stream)
	if first, err := reader.Peek(1); err != nil || first[0] != handshakeRecord {
		return Duplex{reader, stream, stream}, err
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		return nil, err
	}
	conn := tls.Server(bare{reader: reader, writer: stream}, &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		MinVersion:   tls.VersionTLS13, SessionTicketsDisabled: true,
	})
	return Duplex{conn, conn, stream}, nil
}

// Duplex makes one stream of separate halves.
type Duplex struct {
	io.Reader
	io.Writer
	io.Closer
}

// bare is as much of a connection as TLS uses, when it has no session cache and is never closed or given a deadline.
type bare struct {
	net.Conn
	reader io.Reader
	writer io.Writer
}

func (b bare) Read(p []byte) (int, error)  { return b.reader.Read(p) }
func (b bare) Write(p []byte) (int, error) { return b.writer.Write(p) }
