// Goroutines that call C while the runtime preempts them by signals, a fault that it handles, files and a child.
package main

/*
#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) void* leave_block(void) { void* volatile block = malloc(7777); return block; }
void write_file(void) { FILE* file = fopen("written", "w"); fprintf(file, "%123456d", 0); fclose(file); }
*/
import "C"

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"
	"unsafe"
)

func fault(pointer *int) (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return *pointer == 0
}

func main() {
	lengths := make(chan int)
	for worker := 0; worker < 50; worker++ {
		go func() {
			total := 0
			for n := 0; n < 5000; n++ {
				text := C.CString(fmt.Sprint(n))
				total += len(C.GoString(text))
				C.free(unsafe.Pointer(text))
			}
			runtime.GC()
			lengths <- total
		}()
	}
	total := 0
	for worker := 0; worker < 50; worker++ {
		total += <-lengths
	}
	C.write_file()
	os.WriteFile("by_go", make([]byte, 32<<20), 0600)
	content, _ := os.ReadFile("by_go")
	// Go exits unseen, so the kernel's counters are last read at a call that comes after their interval.
	time.Sleep(2 * time.Second)
	C.leave_block()
	counted, _ := exec.Command("wc", "-c", "written").Output()
	fmt.Println(total, fault(nil), len(content), string(counted))
}
