package database

import (
	"cmp"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// shadowSettings are the HEADWATER_SHADOW_DATABASE_* variables.
type shadowSettings struct {
	URL string `secret:"true" desc:"The database of a shadow, which never opens that of DATABASE_URL."`
}

// check takes production's URL, which may be empty.
func (s shadowSettings) check(production string) error {
	if strings.TrimSpace(s.URL) == "" {
		return errors.New("HEADWATER_SHADOW_DATABASE_URL: required, because a shadow never opens production's database; give it one of its own, empty or restored from a backup")
	} else if slices.ContainsFunc(places(s.URL), func(place string) bool { return slices.Contains(places(production), place) }) {
		return errors.New("HEADWATER_SHADOW_DATABASE_URL: it names the same database as DATABASE_URL")
	}
	return nil
}

// places returns where a URL leads, whatever its login and its options are.
func places(location string) (all []string) {
	location = strings.TrimSpace(location)
	if scheme, path, _ := strings.Cut(location, ":"); strings.EqualFold(scheme, "sqlite") {
		// Without a working directory, the path stays as it is.
		whole, _ := filepath.Abs(strings.TrimPrefix(path, "//"))
		return []string{cmp.Or(whole, path)}
	}
	_, rest, _ := strings.Cut(location, "://")
	at := strings.LastIndex(rest, "@")
	user, _, _ := strings.Cut(rest[:max(0, at)], ":")
	rest, query, _ := strings.Cut(rest[at+1:], "?")
	hosts, name, _ := strings.Cut(rest, "/")
	// What can be read of the options will do.
	options, _ := url.ParseQuery(query)
	for host := range strings.SplitSeq(strings.ToLower(cmp.Or(options.Get("host"), hosts)), ",") {
		if host = strings.Replace(host, "localhost", "127.0.0.1", 1); location != "" {
			all = append(all, strings.TrimSuffix(host, ":5432")+"/"+cmp.Or(options.Get("dbname"), name, user))
		}
	}
	return all
}
