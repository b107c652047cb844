package record

// Slab makes the records of one fetch with a few allocations for them all. Its memory is never used
// twice, since a handler may keep its record.
type Slab struct {
	records []Record
	headers []Header
	// names saves a string for each header and topic. It is emptied when full.
	names map[string]string
	last  string
}

// Begin makes room for that many records, and lets go of the earlier ones.
func (s *Slab) Begin(records int) { s.records, s.headers = make([]Record, records), nil }

// Next returns an empty record with that many headers.
func (s *Slab) Next(headers int) *Record {
	r := &s.records[0]
	if len(s.headers) < headers {
		s.headers = make([]Header, max(headers, min(headers*len(s.records), 1024)))
	}
	if r.Headers = []Header{}; headers > 0 {
		r.Headers, s.headers = s.headers[:headers:headers], s.headers[headers:]
	}
	if s.records = s.records[1:]; len(s.records) == 0 {
		s.records, s.headers = nil, nil
	}
	return r
}

// Name returns a copy of a header's or topic's name.
func Name[T string | []byte](s *Slab, text T) string {
	if string(text) == s.last {
		return s.last
	}
	name, known := s.names[string(text)]
	if !known {
		if name = string(append([]byte(nil), text...)); s.names == nil || len(s.names) == 1024 {
			s.names = map[string]string{}
		}
		if len(name) <= 256 {
			s.names[name] = name
		}
	}
	s.last = name
	return name
}
