pair: main.o product.o
	nvcc -o $@ $^

%.o: %.cu
	nvcc -dc -o $@ $<
