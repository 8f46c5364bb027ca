// Threads that hand blocks over, a panic that unwinds, files and a child.
use std::{collections::BTreeSet, fs, process::Command, sync::mpsc, thread};

#[inline(never)]
#[no_mangle]
fn leave_block() {
    let block = Box::leak(vec![1u8; 7777].into_boxed_slice()).as_ptr();
    println!("{}", unsafe { std::ptr::read_volatile(block) });
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    for seed in 1..5u64 {
        let sender = sender.clone();
        thread::spawn(move || (0..50_000).for_each(|n| sender.send(format!("{:x}", n * seed)).unwrap()));
    }
    drop(sender);
    println!("{}", receiver.iter().collect::<BTreeSet<_>>().len());
    std::panic::set_hook(Box::new(|_| {}));
    println!("{}", thread::spawn(|| panic!()).join().is_err());
    leave_block();
    fs::write("written", vec![0; 123_456]).unwrap();
    Command::new("wc").args(["-c", "written"]).status().unwrap();
}
