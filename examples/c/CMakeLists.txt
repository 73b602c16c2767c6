cmake_minimum_required(VERSION 3.15)
project(moving_average C)

find_package(pyth 0.1 REQUIRED)
add_executable(moving_average moving_average.c)
target_link_libraries(moving_average PRIVATE pyth::TH)
