package profile

import (
	"cmp"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	digits = "0123456789"
	// maxMeasure is the longest text that may be a number or a date.
	maxMeasure = 64
)

// value is a number, a time or a truth value. A float64 orders them, and fine
// settles ties: it is an integer's exact value, or a time's nanoseconds.
type value struct {
	coarse     float64
	fine       int64
	fractional bool
}

func (v value) compare(other value) int {
	if v.coarse != other.coarse {
		return cmp.Compare(v.coarse, other.coarse)
	}
	return cmp.Compare(v.fine, other.fine)
}

func (v value) hash() uint64 {
	return scramble(scramble(math.Float64bits(v.coarse)) + uint64(v.fine))
}

func (r reading) typeName(fractional bool) string {
	names := [...][2]string{{"integer", "number"}, {"date", "datetime"}, {"boolean"}}[r/2]
	if fractional {
		return names[1]
	}
	return names[0]
}

func (r reading) format(v value) string {
	switch size := math.Abs(v.coarse); {
	case r == boolean:
		return strconv.FormatBool(v.coarse == 1)
	case r >= dayFirst && v.fractional:
		return strings.TrimSuffix(time.Unix(int64(v.coarse), v.fine).UTC().Format(time.RFC3339Nano), "Z")
	case r >= dayFirst:
		return time.Unix(int64(v.coarse), 0).UTC().Format(time.DateOnly)
	case !v.fractional:
		return strconv.FormatInt(v.fine, 10)
	case size < 1e-6 || size >= 1e15:
		return strconv.FormatFloat(v.coarse, 'g', -1, 64)
	}
	return strconv.FormatFloat(v.coarse, 'f', -1, 64)
}

// understand reads a field in each way that fits it.
func understand(s string) (values [readings]value, fits [readings]bool, unit string) {
	if len(s) > maxMeasure {
		return values, fits, ""
	}
	if isPlainInteger(s) { // the commonest field, and the same with either decimal mark
		values[decimalPoint], fits[decimalPoint] = parseNumber(s, '.', ',')
		values[decimalComma], fits[decimalComma] = values[decimalPoint], fits[decimalPoint]
		return values, fits, ""
	}
	if strings.EqualFold(s, "true") || strings.EqualFold(s, "false") {
		values[boolean], fits[boolean] = value{coarse: float64(len("false") - len(s))}, true
		return values, fits, ""
	}
	if strings.Count(s, ".") == 3 && net.ParseIP(s) != nil { // not thousands
		return values, fits, ""
	}
	number, unit := bareNumber(s)
	values[decimalPoint], fits[decimalPoint] = parseNumber(number, '.', ',')
	values[decimalComma], fits[decimalComma] = parseNumber(number, ',', '.')
	if fits[decimalPoint] || fits[decimalComma] {
		return values, fits, unit
	}
	if hasYear(s) {
		values[dayFirst], fits[dayFirst] = parseDate(s, true)
		values[monthFirst], fits[monthFirst] = values[dayFirst], fits[dayFirst]
		if !hasYear(s[:len("2006")]) {
			values[monthFirst], fits[monthFirst] = parseDate(s, false)
		}
	}
	return values, fits, ""
}

func isPlainInteger(s string) bool { return s != "" && skipDigits(s) == "" }

// isMeasure reports whether a field is a number or a date.
func isMeasure(field string) bool {
	_, fits, unit := understand(fold(strings.TrimSpace(field)))
	return unit == "" && slices.Contains(fits[:boolean], true) && strings.ContainsAny(field, digits)
}

// isMarker reports whether a field is a usual word for a missing value.
func isMarker(field string) bool {
	return len(field) <= 4 && slices.Contains([]string{"na", "n/a", "#n/a", "nan", "null", "none", `\n`, "-"}, strings.ToLower(field))
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// fold gives wide digits, fixed spaces and the typographic minus their ASCII forms.
func fold(s string) string { return strings.ReplaceAll(norm.NFKC.String(s), "−", "-") }
