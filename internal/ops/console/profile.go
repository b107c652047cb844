package console

import (
	"context"
	"net/http"
	"runtime/pprof"
	"strconv"
	"time"
)

// profile does without net/http/pprof, whose import alone would put unguarded routes
// on the default mux of every service.
func profile(w http.ResponseWriter, r *http.Request) {
	if named := pprof.Lookup(r.PathValue("profile")); named != nil {
		_ = named.WriteTo(w, 0)
		return
	}
	seconds, err := strconv.Atoi(r.FormValue("seconds"))
	if r.PathValue("profile") != "cpu" || err != nil || seconds < 1 || seconds > 300 {
		http.Error(w, "want heap, allocs, goroutine, or cpu?seconds=N with N from 1 to 300", http.StatusBadRequest)
		return
	}
	if err := pprof.StartCPUProfile(w); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	defer pprof.StopCPUProfile()
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(seconds)*time.Second)
	defer cancel()
	<-ctx.Done()
}
