/* The tools live in libsphere, so that LLVM is there once. SPHERE_MAIN names the one to start. */

int SPHERE_MAIN(int argc, char **argv);

int main(int argc, char **argv) { return SPHERE_MAIN(argc, argv); }
