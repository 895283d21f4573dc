package load

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"syscall"

	"github.com/chokepoint/chokepoint/internal/collect/load/token"
	"github.com/chokepoint/chokepoint/internal/collect/load/wire"
	"github.com/chokepoint/chokepoint/internal/record"
)

// Windows sockets have numbers of their own, which no other system uses.
const (
	winsockTooManyFiles syscall.Errno = 10024
	winsockAddressInUse syscall.Errno = 10048
	winsockAborted      syscall.Errno = 10053
	winsockReset        syscall.Errno = 10054
	winsockNoBuffers    syscall.Errno = 10055
	winsockRefused      syscall.Errno = 10061
)

// failureKinds is in order: the first that matches names the failure.
var failureKinds = []struct {
	key    string
	causes []error
}{
	{record.ErrorAuth, []error{token.ErrUnavailable}},
	{record.ErrorOutOfFiles, []error{syscall.EMFILE, syscall.ENFILE, winsockTooManyFiles}},
	{record.ErrorOutOfPorts, []error{syscall.EADDRNOTAVAIL, syscall.EADDRINUSE, winsockAddressInUse, winsockNoBuffers}},
	{record.ErrorTimeout, []error{os.ErrDeadlineExceeded, context.DeadlineExceeded, syscall.ETIMEDOUT}},
	{record.ErrorRefused, []error{syscall.ECONNREFUSED, winsockRefused}},
	{record.ErrorTLS, []error{wire.ErrTLS}},
	{record.ErrorProtocol, []error{wire.ErrProtocol}},
	{record.ErrorReset, []error{
		io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe,
		syscall.ECONNRESET, syscall.ECONNABORTED, syscall.EPIPE, winsockReset, winsockAborted,
	}},
}

var failureAdvice = map[string]string{
	record.ErrorOutOfFiles: "this machine's limit on open files is reached; raise it with ulimit -n",
	record.ErrorOutOfPorts: "this machine has no free local port; use fewer connections",
	record.ErrorTimeout:    "timeout: no answer in time; check the address, and that the service is not stuck",
	record.ErrorRefused:    "connection refused; check that the service is running and listens on that port",
	record.ErrorReset:      "the connection was closed before the reply's last byte",
}

// classify returns the key of record.Requests.Errors for a failed exchange.
func classify(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return record.ErrorDNS
	}
	for _, kind := range failureKinds {
		if slices.ContainsFunc(kind.causes, func(cause error) bool { return errors.Is(err, cause) }) {
			return kind.key
		}
	}
	return record.ErrorNetwork
}

// explain says why an exchange failed, and what to try.
func explain(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "the name " + lookup.Name + " does not resolve (" + lookup.Err + "); check its spelling"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return err.Error() + "; trust its CA with --cacert, or skip the check with --insecure"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "it does not speak TLS; try http:// in place of https://"
	}
	if advice, ok := failureAdvice[classify(err)]; ok {
		return advice
	}
	return err.Error()
}
