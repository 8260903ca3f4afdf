void print_answer();

int main() { print_answer(); }
