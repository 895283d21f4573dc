package anonymize

import (
	"regexp"
	"strings"
)

// kind says what a value is, in the words of the report.
type kind string

const (
	// harmless values are kept for want of a reason to replace them, and fixed
	// ones because their key marks an enumeration or a quantity.
	harmless kind = ""
	fixed    kind = "fixed"

	personName kind = "name"
	firstName  kind = "first name"
	email      kind = "email"
	phone      kind = "phone"
	street     kind = "address"
	city       kind = "city"
	postcode   kind = "postcode"
	coordinate kind = "coordinate"
	birthDate  kind = "birth date"
	iban       kind = "IBAN"
	card       kind = "card number"
	ipAddress  kind = "IP address"
	identifier kind = "identifier"
	secret     kind = "secret"
	freeText   kind = "free text"
	embedded   kind = "personal data within"
	onRequest  kind = "--replace"
)

func (k kind) personal() bool { return k != harmless && k != fixed }

// Whose identifiers and names are personal, in English and German.
const (
	people = `customer|^cust|client|user|person|member|patient|employee|driver|contact|recipient|receiver|sender|buyer|` +
		`owner|holder|guest|passenger|author|consignee|shipper|payer|payee|kunde|benutzer|nutzer|mitglied|mitarbeiter|` +
		`fahrer|kontakt|empfaenger|absender|inhaber|ansprechpartner|besteller|auftraggeber|versicherte`
	dealings = `order|invoice|booking|contract|account|shipment|parcel|tracking|payment|transaction|external|device|` +
		`session|tax|vat|insurance|policy|auftrag|auftraege|bestell|rechnung|buchung|vertrag|konto|sendung|paket|` +
		`lieferschein|steuer|^ust|versicherung|personal|ausweis`
	numbered = `(ids?|uuid|guid|no|nr|num|number|numbers|nummer|nummern|ref|reference|referenz|key|code)`
)

// keyRules are tried in order on a key in snake_case. German compounds have no
// word boundaries, so long stems match anywhere.
var keyRules = []struct {
	pattern *regexp.Regexp
	kind    kind
}{
	{last(`types?|kind|status|state|mode|method|category|role|level|priority|unit|currency|country|country_code|locale|` +
		`language|lang|time_?zone|format|version|count|quantity|qty|amount|total|price|weight|volume|size|length|` +
		`index|limit|offset|duration|enabled|verified|art|land|` +
		`(type|operation|event|class|table|queue|topic|status|country|method|unit|service|tenant|produ[ck]t|arti[ck](le|el))_?name|` +
		`\w*(typ|kategorie|einheit|waehrung|sprache|anzahl|menge|betrag|summe|preis|gewicht|sart|dauer)`), fixed},
	{anywhere(`password|passwort|passwd|passphrase|kennwort|secret|(api|access|private|auth|credentials?)_?key|token$`,
		`pin|pwd|pass|cvv|cvc|otp|authorization|cookie|(auth|jwt|bearer|credentials?)$`), secret},
	{anywhere(`e_?mail`, `mail`), email},
	{anywhere(`phone|telefon|rufnummer|mobilnummer|handy|msisdn`, `tel|mobile?|cell|fax`), phone},
	{anywhere(`iban`, `bic|swift`), iban},
	{anywhere(`card_?(number|no$|num$)|credit_?card$|kartennummer|kreditkarte$|cc_?num`, `pan`), card},
	{anywhere(`birth_?place|place_of_birth|geburtsort`, `city|town|suburb|district|ort|stadt|wohnort|lieferort|ortsteil`), city},
	{anywhere(`first_?name|given_?name|middle_?name|forename|vorname`, `fname`), firstName},
	{anywhere(`surname|nachname|birth_?name|geburtsname`, `lname`), personName},
	{anywhere(`birth|geburt`, `dob|born|geboren`), birthDate},
	{anywhere(`latitude|longitude|coordinate|koordinate|breitengrad|laengengrad`, `lat|lon|lng|latlng|coords?|gps|geo`), coordinate},
	{anywhere(`post(al)?_?code|postleitzahl|zip_?code`, `zip|plz|postal$`), postcode},
	{last(`ip|ip_?addr(ess)?|ip_?adresse`), ipAddress},
	{anywhere(`(`+people+`|`+dealings+`|add?ress)[a-z]{0,2}_?`+numbered+`$|house_?(number|no)|haus_?(nummer|nr)|`+
		`passport|licen[cs]e_?(plate|number)|kennzeichen|social_security|national_id|user_?name|benutzername`,
		`ssn|login|reference|referenz`), identifier},
	{anywhere(`street|strasse|add?ress|anschrift`, `addr|str`), street},
	{last(`\w*names?|company|firma|organi[sz]ation|signature|unterschrift|(` + people + `)[ns]?`), personName},
	{last(`\w*(comment|note|remark|description|message|instruction|subject)s?|(frei|free)?text|body|content|bio|memo|` +
		`\w*(kommentar|notiz|bemerkung|anmerkung|beschreibung|nachricht|hinweis|anweisung|betreff|verwendungszweck)(e|en)?`), freeText},
}

func last(words string) *regexp.Regexp { return regexp.MustCompile(`(^|_)(` + words + `)$`) }

func anywhere(stems, words string) *regexp.Regexp {
	return regexp.MustCompile(stems + `|(^|_)(` + words + `)(_|$)`)
}

var (
	// vagueKey means nothing without the key above it, as in customer.id.
	vagueKey   = regexp.MustCompile(`^(` + numbered + `|value|wert|lines?|first|last|given|family|home|work|day|month|year|x|y)$`)
	ownerKey   = regexp.MustCompile(people + `|` + dealings)
	dealingKey = regexp.MustCompile(`^(` + dealings + `)(s|ung|en|ungen)?$`)
	placeKey   = last(`location|position|point|standort`)
	wordBreak  = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
	notLetters = regexp.MustCompile(`[^a-z]+`)
	umlauts    = strings.NewReplacer("ä", "ae", "ö", "oe", "ü", "ue", "ß", "ss")
)

func snakeCase(key string) string {
	key = strings.ToLower(wordBreak.ReplaceAllString(key, "${1}${3}_${2}${4}"))
	return strings.Trim(notLetters.ReplaceAllString(umlauts.Replace(key), "_"), "_")
}

func kindOfKey(key string) kind {
	for _, r := range keyRules {
		if r.pattern.MatchString(key) {
			return r.kind
		}
	}
	return harmless
}

// kindOfField judges by names alone.
func (a *Anonymizer) kindOfField(key, parent string) kind {
	both := parent + "\x00" + key
	k, ok := a.keyKinds[both]
	if ok {
		return k
	}
	key, parent = snakeCase(key), snakeCase(parent)
	switch k = kindOfKey(key); {
	case key == "long", placeKey.MatchString(key):
		k = coordinate
	case k != harmless:
	case !vagueKey.MatchString(key):
		if kindOfKey(parent) == street {
			k = street // any further line of an address
		}
	case kindOfKey(parent+"_"+key) != harmless:
		k = kindOfKey(parent + "_" + key)
	case kindOfKey(parent) == personName, placeKey.MatchString(parent):
		k = a.kindOfField(parent, "")
	case ownerKey.MatchString(parent) && key == "id":
		k = identifier
	}
	a.keyKinds[both] = k
	return k
}

// classify weighs a value's key against its shape.
func (a *Anonymizer) classify(f field, text string) kind {
	byKey := a.kindOfField(f.key, f.parent)
	if f.label != "" && a.kindOfField(f.label, "").personal() {
		byKey = a.kindOfField(f.label, "")
	}
	// One in ten long numbers passes a card's checksum by chance.
	if byShape := kindOfShape(text); byShape.personal() && (!f.number || byShape == card && byKey != fixed) {
		return byShape
	}
	switch {
	case byKey == fixed && strings.Count(text, " ") < 3, literalWord.MatchString(text):
		return fixed
	case byKey == coordinate && !degrees.MatchString(text):
		// A "position" is as often a rank in a list, or a place's name.
		if placeKey.MatchString(snakeCase(f.key)) || !strings.ContainsAny(text, "0123456789") {
			return kindOfWording(text)
		}
	case byKey == freeText && (f.number || constant.MatchString(text)),
		byKey != birthDate && byKey != freeText && timestamp.MatchString(text):
		return harmless
	case (byKey == email || byKey == phone) && choice.MatchString(text),
		byKey == personName && constant.MatchString(text) && strings.Contains(text, "_"),
		byKey == street && f.key == "label" && choice.MatchString(text):
		return harmless // as in "emailFrequency": "weekly"
	case byKey == harmless && distinctive(text) && strings.ContainsAny(text, "0123456789") && dealingKey.MatchString(f.key):
		return identifier
	case f.key == "name" && text[0] >= 'a' && !strings.Contains(text, " ") && kindOfKey(snakeCase(text)).personal():
		return harmless // the label of a value, as in {"name": "city", "value": …}
	case !byKey.personal():
		return kindOfWording(text)
	}
	return byKey
}
