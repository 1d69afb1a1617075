package profile

import (
	"strings"
	"time"
)

// parseDate reads a date with a four-digit year, and any time after it. A time
// with an offset becomes UTC.
func parseDate(s string, dayFirst bool) (value, bool) {
	date, clock := s, ""
	if colon := strings.IndexByte(s, ':'); colon >= 0 {
		gap := strings.LastIndexAny(s[:colon], "T ")
		if gap < 0 {
			return value{}, false
		}
		date, clock = s[:gap], s[gap+1:]
	}
	layout := dateLayout(date, dayFirst)
	if layout == "" {
		return value{}, false
	}
	day, err := time.Parse(layout, date)
	if err != nil {
		return value{}, false
	}
	if clock == "" {
		return value{coarse: float64(day.Unix())}, true
	}
	for _, layout := range [...]string{"15:04:05Z07:00", "15:04:05", "15:04", "15:04:05Z07", "15:04:05Z0700", "15:04:05 Z0700", "15:04:05 UTC", "3:04:05 PM", "3:04 PM"} {
		if t, err := time.Parse(layout, clock); err == nil {
			at := day.Add(t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)))
			return value{coarse: float64(at.Unix()), fine: int64(at.Nanosecond()), fractional: true}, true
		}
	}
	return value{}, false
}

// hasYear reports whether s has four digits in a row, as every date does.
func hasYear(s string) bool {
	run := 0
	for i := 0; i < len(s) && run < len("2006"); i++ {
		if run++; !isDigit(s[i]) {
			run = 0
		}
	}
	return run == len("2006")
}

// dateLayout picks the only layout that could fit, if any, so that most text fails at once.
func dateLayout(date string, dayFirst bool) string {
	isMark := func(r rune) bool { return r == '-' || r == '/' || r == '.' || r == ' ' }
	first, last := strings.IndexFunc(date, isMark), strings.LastIndexFunc(date, isMark)
	if first == last {
		return ""
	}
	mark := date[first : first+1]
	month := func(name string) string {
		if len(name) > len("Jan") {
			return "January"
		}
		return "Jan"
	}
	switch {
	case !isDigit(date[0]):
		return month(date[:first]) + " 2, 2006"
	case !isDigit(date[first+1]):
		return "2" + mark + month(date[first+1:last]) + mark + "2006"
	case first == len("2006"):
		return "2006" + mark + "1" + mark + "2"
	case dayFirst || mark == ".":
		return "2" + mark + "1" + mark + "2006"
	}
	return "1" + mark + "2" + mark + "2006"
}
