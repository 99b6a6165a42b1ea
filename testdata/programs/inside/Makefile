app: app.cu kernels.cu
	nvcc app.cu -o app
