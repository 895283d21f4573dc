package anonymize

import (
	"net/netip"
	"regexp"
	"strings"
)

const emailPattern = `[\pL\pN._+'-]+(?:@|%40)[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,}`

var (
	embeddedEmail = regexp.MustCompile(emailPattern)
	wholeEmail    = regexp.MustCompile(`^` + emailPattern + `$`)
	ibanShape     = regexp.MustCompile(`^[A-Z]{2}\d{2}( ?[A-Z0-9]){11,30}$`)
	cardShape     = regexp.MustCompile(`^[2-6]\d{3}([ -]?\d){9,15}$`)
	phoneShape    = regexp.MustCompile(`^(\+\d[\d ()/.-]{6,20}\d|01[5-7]\d{8,9}|\(?0\d{2,5}\)?[ /-]+\d[\d -]{4,12}\d|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4})$`)
	webToken      = regexp.MustCompile(`^eyJ[\w-]+\.[\w-]+\.[\w-]*$`)
	latLon        = regexp.MustCompile(`^(?i:POINT ?\()?-?\d{1,3}\.\d{3,}[, ] ?-?\d{1,3}\.\d{3,}\)?$`)
	degrees       = regexp.MustCompile(`^-?\d{1,3}[.,]\d*[1-9]\d*([eE].*)?$`)
	uuidShape     = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	timestamp     = regexp.MustCompile(`^\d{4}-[01]\d-[0-3]\d([T ]\d\d:\d\d.{0,20})?$`)
	constant      = regexp.MustCompile(`^[A-Z]+(_[A-Z]+)*$`)
	literalWord   = regexp.MustCompile(`^(?i:true|false|null|yes|no|nein|ja)$`)
	choice        = regexp.MustCompile(`^([a-z_]+|[A-Z_]+)$`)
	graphQL       = regexp.MustCompile(`^\s*((query|mutation|subscription|fragment)\b[^{]*)?\{\s*[A-Za-z_.]`)
	quoted        = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

	capitalised = regexp.MustCompile(`^\p{Lu}\p{Ll}{2,}$`)
	fullName    = regexp.MustCompile(`^(\p{Lu}[\p{Ll}.]+[ -]|\p{Lu}\p{Ll}+, |von |van |de ){1,3}\p{Lu}[\pL']*\p{Ll}$`)
	streetShape = regexp.MustCompile(`(?i)(stra(ß|ss)e|str\.|weg|platz|allee|gasse|ring|damm|ufer) ?\d|` +
		`^\d+\w? .*\b(street|st|road|rd|avenue|ave|lane|drive|boulevard|way)\b|^\d{5} \pL{3}`)
	serialShape = regexp.MustCompile(`^(?i:ord|order|cus|cust|customer|usr|user|inv|kd)[-_]\w*\d[\w-]*$`)
	longWord    = regexp.MustCompile(`\pL{2,}`)
	digitsInRow = regexp.MustCompile(`\+\d[\d /-]{7,}|\b[A-Z]{2}\d{2}( ?\d){12}|\b0\d{2,4}[ /-]\d{5}`)
)

// maxShapeBytes is more than any address or account number takes.
const maxShapeBytes = 320

// kindOfShape recognises the values that are personal under any key.
func kindOfShape(text string) kind {
	text = strings.TrimSpace(text)
	switch {
	case strings.HasPrefix(text, "eyJ") && webToken.MatchString(text):
		return secret
	case len(text) < 6 || len(text) > maxShapeBytes || !strings.ContainsAny(text, "0123456789@"):
		return harmless
	case wholeEmail.MatchString(text):
		return email
	case ibanShape.MatchString(text) && (ibanRemainder(text) == 1 || digitsInRow.MatchString(text)):
		return iban
	case cardShape.MatchString(text) && luhnSum(text)%10 == 0:
		return card
	case phoneShape.MatchString(text):
		return phone
	case latLon.MatchString(text):
		return coordinate
	}
	if address, err := netip.ParseAddr(text); err == nil && !address.IsLoopback() {
		return ipAddress
	}
	return harmless
}

// kindOfWording guesses at a value whose key says nothing. It errs towards
// replacing: a lost label is mended with --keep, a leaked name is not.
func kindOfWording(text string) kind {
	switch {
	case serialShape.MatchString(text):
		return identifier
	case !strings.Contains(text, " "), graphQL.MatchString(text), timestamp.MatchString(text):
		return harmless
	case streetShape.MatchString(text):
		return street
	case fullName.MatchString(text):
		return personName
	case len(longWord.FindAllString(text, 3)) == 3, digitsInRow.MatchString(text):
		return freeText
	}
	return harmless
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
