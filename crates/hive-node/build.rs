//! Tells the linker that Node supplies the symbols of its API.

fn main() {
    napi_build::setup();
}
