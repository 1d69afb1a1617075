package profile

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// bareNumber takes a currency sign or a unit off a field, and turns an
// accountant's (5) or 5- into -5.
func bareNumber(s string) (number, unit string) {
	if s == "" || isDigit(s[0]) && isDigit(s[len(s)-1]) {
		return s, ""
	}
	sign := ""
	if s[0] == '(' && s[len(s)-1] == ')' {
		sign, s = "-", s[1:len(s)-1]
	} else if s[0] == '-' || s[len(s)-1] == '-' {
		if sign = "-"; s[0] == '-' {
			s = s[1:]
		} else {
			s = s[:len(s)-1]
		}
	}
	const maxUnit = 4
	if first, size := utf8.DecodeRuneInString(s); unicode.Is(unicode.Sc, first) {
		unit, s = s[:size], strings.TrimSpace(s[size:])
	} else if end := strings.LastIndexAny(s, digits) + 1; end > 0 && len(s)-end <= maxUnit+1 {
		// "5 kg" and "5%" are measures, but "5th" and "5a" are words.
		if first, _ := utf8.DecodeRuneInString(s[end:]); first == ' ' || first == '%' || first == '°' || unicode.Is(unicode.Sc, first) {
			unit, s = strings.TrimSpace(s[end:]), s[:end]
		}
	}
	return sign + s, unit
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func skipDigits(s string) string {
	for s != "" && isDigit(s[0]) {
		s = s[1:]
	}
	return s
}

// parseNumber reads a decimal number with the given marks. Thousands may also
// be set apart by spaces or apostrophes.
func parseNumber(s string, point, thousands byte) (value, bool) {
	plain, ok := ungroup(s, point, thousands)
	if !ok {
		return value{}, false
	}
	if isPlainInteger(strings.TrimPrefix(strings.TrimPrefix(plain, "-"), "+")) {
		if n, err := strconv.ParseInt(plain, 10, 64); err == nil {
			return value{coarse: float64(n), fine: n}, true
		}
	}
	f, err := strconv.ParseFloat(plain, 64)
	if f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
		return value{coarse: float64(int64(f)), fine: int64(f)}, err == nil
	}
	// Longer integers are identifiers, which rounding would make equal.
	return value{coarse: f, fractional: true}, err == nil && (math.IsInf(f, 0) || strings.ContainsAny(plain, ".eE"))
}

// ungroup rewrites a number as strconv wants it, if its digits are well grouped.
func ungroup(s string, point, thousands byte) (string, bool) {
	body := s
	if s != "" && (s[0] == '+' || s[0] == '-') {
		body = s[1:]
	}
	if body == "" || !isDigit(body[0]) && body[0] != point {
		return s, strings.EqualFold(body, "inf") || strings.EqualFold(body, "infinity")
	}
	run, groups, whole := 0, 0, len(body)
	for i := range len(body) {
		b := body[i]
		if isDigit(b) {
			run++
			continue
		}
		if b != thousands && b != ' ' && b != '\'' {
			whole = i
			break
		}
		if run > 3 || groups > 0 && run != 3 || body[0] == '0' {
			return "", false
		}
		run, groups = 0, groups+1
	}
	exponent := skipDigits(strings.TrimPrefix(body[whole:], string(point)))
	if groups > 0 && run != 3 || exponent != "" && exponent[0] != 'e' && exponent[0] != 'E' {
		return "", false
	}
	if groups == 0 && (point == '.' || whole == len(body)) {
		return s, true
	}
	return strings.Map(func(r rune) rune {
		switch r {
		case rune(point):
			return '.'
		case rune(thousands), ' ', '\'':
			return -1
		}
		return r
	}, s), true
}
