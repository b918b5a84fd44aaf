fn main() {
    std::panic::set_hook(Box::new(|panic| countersign_page::report_failure(&panic.to_string())));
}
