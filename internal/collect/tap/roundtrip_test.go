package tap

import (
	"bytes"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

// BenchmarkRoundTrip counts the relay's allocations, with a client that makes none.
func BenchmarkRoundTrip(b *testing.B) {
	db := connect(b, newFixture(b).tapped).PgConn()
	_, err := db.Prepare(b.Context(), "one", "SELECT 1", nil)
	check(b, err)
	var request []byte
	for _, message := range []pgproto3.FrontendMessage{&pgproto3.Bind{PreparedStatement: "one"}, &pgproto3.Execute{}, &pgproto3.Sync{}} {
		request, err = message.Encode(request)
		check(b, err)
	}
	reply, ready := make([]byte, 1024), []byte("Z\x00\x00\x00\x05I")
	b.ReportAllocs()
	for b.Loop() {
		_, err := db.Conn().Write(request)
		for length := 0; err == nil && !bytes.HasSuffix(reply[:length], ready); {
			var n int
			n, err = db.Conn().Read(reply[length:])
			length += n
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
