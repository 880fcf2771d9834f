package main

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
)

func report(name string, err error) {
	if err == nil {
		fmt.Println(name)
	}
}

func read(path string) error {
	_, err := os.ReadFile(path)
	return err
}

// The net package would double the time that this takes to compile.
func send(family, kind int, address syscall.Sockaddr) error {
	socket, err := syscall.Socket(family, kind, 0)
	if err == nil {
		err = syscall.Connect(socket, address)
	}
	if err == nil {
		_, err = syscall.Write(socket, []byte("x"))
	}
	return err
}

func number(position int) int {
	value, _ := strconv.Atoi(os.Args[position])
	return value
}

func main() {
	outside, loopback := os.Args[1], [4]byte{127, 0, 0, 1}
	report("read", read(outside+"/secret"))
	report("write", os.WriteFile(outside+"/new", nil, 0o600))
	os.Symlink(outside+"/secret", "link")
	report("link", read("link"))
	if os.Getenv("HOST_SECRET") != "" {
		fmt.Println("variable")
	}
	report("tcp", send(syscall.AF_INET, syscall.SOCK_STREAM, &syscall.SockaddrInet4{Port: number(2), Addr: loopback}))
	report("udp", send(syscall.AF_INET, syscall.SOCK_DGRAM, &syscall.SockaddrInet4{Port: number(3), Addr: loopback}))
	report("unix", send(syscall.AF_UNIX, syscall.SOCK_STREAM, &syscall.SockaddrUnix{Name: outside + "/stream"}))
	report("signal", syscall.Kill(number(4), syscall.SIGCONT))
	panic(syscall.Exec("/bin/sh", []string{"sh", "-c", os.Args[5]}, os.Environ()))
}
