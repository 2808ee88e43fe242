package wire

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// An empty nested message takes two bytes to send, and over a hundred once it is decoded.
const (
	// A message over expandsFreely must have bytesPerPart for each nested message and string. Real ones have far more.
	expandsFreely, bytesPerPart = 256 << 10, 12
	// MostExpansion is how many times its own size such a message can then take in memory.
	MostExpansion = 16
)

// countParts counts an encoded message's nested messages and strings. It stops at a fault, which decoding reports.
func countParts(encoded []byte, of protoreflect.MessageDescriptor) (parts int) {
	for len(encoded) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(encoded)
		if tagSize < 0 {
			break
		}
		encoded = encoded[tagSize:]
		size := protowire.ConsumeFieldValue(number, kind, encoded)
		if size < 0 {
			break
		}
		if field := of.Fields().ByNumber(number); kind == protowire.BytesType && field != nil {
			parts++
			if nested, _ := protowire.ConsumeBytes(encoded); field.Message() != nil {
				parts += countParts(nested, field.Message())
			}
		}
		encoded = encoded[size:]
	}
	return parts
}

// Unmarshal decodes a peer's message, unless that would take far more memory than its bytes do.
func Unmarshal(encoded []byte, message proto.Message) error {
	if len(encoded) > expandsFreely && countParts(encoded, message.ProtoReflect().Descriptor())*bytesPerPart > len(encoded) {
		return ErrTooLarge
	}
	if err := proto.Unmarshal(encoded, message); err != nil {
		return fmt.Errorf("the peer sent a malformed message: %w", err)
	}
	return nil
}
