package wire

import "encoding/binary"

// Window is the size of a terminal.
type Window struct{ Rows, Columns uint16 }

// Encode returns the payload of a Resize frame.
func (w Window) Encode() []byte {
	return binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, w.Rows), w.Columns)
}

// DecodeWindow reads the payload of a Resize frame.
func DecodeWindow(payload []byte) (w Window) {
	_, _ = binary.Decode(payload, binary.BigEndian, &w) // a short one leaves the size unknown
	return w
}
