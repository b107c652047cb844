package topology

// Schema returns the SQL that creates the app's tables, given DATABASE_URL, which may be empty.
type Schema func(url string) (string, error)
