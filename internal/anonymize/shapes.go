package anonymize

import (
	"net/netip"
	"strings"

	"github.com/chokepoint/chokepoint/internal/secret"
)

// kind says, in the words of the report, which form a stand-in must have to
// pass a service's checks. It plays no part in what is replaced.
type kind string

const (
	kept       kind = ""
	email      kind = "email"
	phone      kind = "phone"
	coordinate kind = "coordinate"
	date       kind = "date"
	iban       kind = "IBAN"
	card       kind = "card number"
	ipAddress  kind = "IP address"
	credential kind = "secret"
	number     kind = "number"
	identifier kind = "identifier"
	freeText   kind = "text"
	onRequest  kind = "--replace"
)

const emailPattern = `[\pL\pM\pN._+'-]+@[\pL\pM\pN-]+(?:\.[\pL\pM\pN-]+)*\.\pL{2,}`

var (
	anyEmail   = lazy(emailPattern)
	wholeEmail = lazy(`^` + emailPattern + `$`)
	ibanShape  = lazy(`^[A-Z]{2}\d{2}( ?[A-Z0-9]){11,30}$`)
	cardShape  = lazy(`^[2-6]\d{3}([ -]?\d){9,15}$`)
	phoneShape = lazy(`^(\+\d[\d ()/.-]{6,20}\d|0[1-9]\d{8,10}|\(?0\d{1,5}\)?[ /-]+\d[\d -]{4,12}\d|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4})$`)
	degrees    = lazy(`^(?i:POINT ?\()?-?(1[0-7]|\d)?\d\.\d{3,}([, ] ?-?\d{1,3}\.\d{3,}\)?)?$`)
	uuidShape  = lazy(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	numeric    = lazy(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
)

// maxShapeBytes is more than any address or account number takes.
const maxShapeBytes = 320

func kindOfShape(text string) kind {
	switch {
	case strings.HasPrefix(text, secret.JWTStart) && secret.JWT.MatchString(text):
		return credential
	case len(text) < 5 || len(text) > maxShapeBytes || !strings.ContainsAny(text, "0123456789@"):
		return ""
	case wholeEmail().MatchString(text):
		return email
	case ibanShape().MatchString(text) && ibanRemainder(text) == 1:
		return iban
	case cardShape().MatchString(text) && luhnSum(text)%10 == 0:
		return card
	case dateShape().MatchString(text):
		return date
	case phoneShape().MatchString(text):
		return phone
	case degrees().MatchString(text):
		return coordinate
	}
	if _, err := netip.ParseAddr(text); err == nil {
		return ipAddress
	}
	return ""
}

func kindOf(r role, text string) kind {
	switch shape, hasDigits := kindOfShape(text), strings.ContainsAny(text, "0123456789"); {
	case r == secretKey:
		return credential
	case shape != "":
		return shape
	case r == placeKey && numeric().MatchString(text):
		return coordinate
	case r == birthKey && strings.Trim(text, "0123456789./-") == "" && hasDigits:
		return date
	case numeric().MatchString(text):
		return number
	case hasDigits && !strings.Contains(text, " "):
		return identifier
	}
	return freeText
}

// luhnSum is a multiple of 10 for a valid card number.
func luhnSum(text string) (sum int) {
	double := false
	for i := len(text) - 1; i >= 0; i-- {
		if digit := int(text[i]) - '0'; digit >= 0 && digit <= 9 {
			if double {
				digit = digit*2%10 + digit/5
			}
			sum, double = sum+digit, !double
		}
	}
	return sum
}

// ibanRemainder is 1 for a valid IBAN.
func ibanRemainder(text string) (remainder int) {
	for _, c := range text[4:] + text[:4] {
		if c >= 'A' && c <= 'Z' {
			remainder = (remainder*100 + int(c-'A') + 10) % 97
		} else if c >= '0' && c <= '9' {
			remainder = (remainder*10 + int(c-'0')) % 97
		}
	}
	return remainder
}
