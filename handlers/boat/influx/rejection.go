package influx

import (
	"fmt"
	"net/http"
	"strings"
)

// rejection is an answer other than success.
type rejection struct {
	status int
	// message is empty if something other than InfluxDB answered, such as a proxy.
	message string
}

func (r *rejection) Error() string {
	text := fmt.Sprintf("InfluxDB answered %d %s", r.status, http.StatusText(r.status))
	if r.message != "" {
		text += ": " + r.message
	}
	switch {
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		text += "; check INFLUX_USERNAME and INFLUX_PASSWORD"
	case r.message == "" && r.status < http.StatusInternalServerError:
		text += "; check INFLUX_URL"
	}
	return text
}

// blamesPoints goes by the message too: a 400 alone can also mean a wrong setting,
// which must not empty the topic into the dead letters.
func (r *rejection) blamesPoints() bool {
	return r.status == http.StatusBadRequest && (strings.HasPrefix(r.message, "partial write") ||
		strings.HasPrefix(r.message, "unable to parse") || strings.HasPrefix(r.message, "field type conflict"))
}

func (r *rejection) tooLarge() bool { return r.status == http.StatusRequestEntityTooLarge }

func (r *rejection) noDatabase() bool {
	return r.status == http.StatusNotFound && strings.HasPrefix(r.message, "database not found")
}
