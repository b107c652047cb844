package plan

import (
	"errors"
	"regexp"
	"strings"
)

// ShadowMark follows KAFKA_PREFIX in the names of all shadows' topics and groups. No listener's pattern matches a name that starts so.
const ShadowMark = "__shadow."

// ShadowVariable names the shadow that a service runs as.
const ShadowVariable = "HEADWATER_SHADOW"

var legalShadow = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)

// CheckShadow refuses a name that could not be told from the names after it.
func CheckShadow(name string) error {
	if !legalShadow.MatchString(name) {
		return errors.New("want up to 40 small letters, digits and dashes, such as v2")
	}
	return nil
}

// ShadowPrefix goes before the names of a shadow's topics, groups, transactional ids and subjects.
func ShadowPrefix(name string) string { return ShadowMark + name + "." }

// CutShadow takes a topic's or a group's name without KAFKA_PREFIX. The shadow is empty for one of production's.
func CutShadow(local string) (shadow, name string) {
	if rest, is := strings.CutPrefix(local, ShadowMark); is {
		shadow, name, _ = strings.Cut(rest, ".")
		return shadow, name
	}
	return "", local
}
